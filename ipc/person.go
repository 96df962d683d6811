package ipc

import "os/user"

// Person names who sits at this terminal, for Command.By.
func Person() string {
	account, err := user.Current()
	if err != nil {
		return "the user"
	}
	return account.Username
}
