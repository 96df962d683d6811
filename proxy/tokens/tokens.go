// Package tokens estimates what text costs a model.
package tokens

// Text estimates the tokens of plain text.
func Text(text []byte) int { return (len(text) + 3) / 4 }

// Result estimates what a raw result costs the model that reads it.
func Result(body []byte) int { return Text(body) }

// Tool estimates what a raw tool definition costs in each turn.
func Tool(definition []byte) int { return Text(definition) }
