package approval

import (
	"fmt"
	"strings"

	"spine/proxy/call"
	"spine/proxy/wire"
)

// excerptWidth is how much of an argument the summary quotes.
const excerptWidth = 60

// summarize says in one line what c will do to what. shown holds its masked arguments.
func summarize(c *call.Call, shown []byte) string {
	summary := fmt.Sprintf("Run %s on %s", c.Tool.Name, c.Tool.Server)
	for key, value := range wire.Members(shown) {
		return summary + " with " + excerpt(key+": "+string(value))
	}
	return summary
}

func excerpt(text string) string {
	if len(text) <= excerptWidth {
		return text
	}
	return strings.ToValidUTF8(text[:excerptWidth], "") + "…"
}
