package ipc

import (
	"os/user"
	"strings"
)

// From returns c with By set for the account that sent it.
func (c Command) From(account string) Command {
	c.By = strings.TrimSpace(account + " " + c.Via)
	return c
}

// OwnAccount names the account that this process runs as.
func OwnAccount() string {
	account, err := user.Current()
	if err != nil {
		return "the user"
	}
	return account.Username
}
