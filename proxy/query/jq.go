package query

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"spine/proxy/wire"
)

const errorBytes = 300

// compile gives the filter no environment, no modules and no further input.
func compile(filter string) (*gojq.Code, error) {
	parsed, err := gojq.Parse(filter)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		return nil, fmt.Errorf("%w, after %s", err, quote(filter[max(0, syntax.Offset-nameBytes):min(syntax.Offset, len(filter))]))
	}
	if err != nil {
		return nil, err
	}
	return gojq.Compile(parsed)
}

// inputs yields the ways to read a result, the one that its outline describes first.
func (r Result) inputs(filter string) iter.Seq[any] {
	return func(yield func(any) bool) {
		if data, size := dataIn(r.Structured, false); size > 0 && !yield(data) {
			return
		}
		data, size := dataIn(r.Text, false)
		forms := []any{data, r.Text}
		if isProse(r.Text, size) {
			slices.Reverse(forms)
		}
		for _, form := range forms {
			if form != nil && form != "" && !yield(form) {
				return
			}
		}
		for key := range wire.Members([]byte(r.Wrapper)) { // to any other filter it would answer null
			if strings.Contains(filter, key) {
				data, _ := dataIn(r.Wrapper, false)
				yield(data)
			}
			return
		}
	}
}

// jq gives emit each value of a filter, from the first input on which that works.
// It calls begin with each input.
func jq(r Result, filter string, begin func(input any), emit func(value any)) error {
	code, failure := compile(filter)
	var blamed any // the input that the failure is about: the first that is JSON, if any is
	for input := range r.inputs(filter) {
		_, wasText := blamed.(string)
		isBetter := blamed == nil || wasText
		if isBetter {
			blamed = input
		}
		if code == nil {
			continue
		}
		begin(input)
		err := run(code, input, emit)
		if err == nil {
			return nil
		}
		if isBetter {
			failure = err
		}
	}
	if failure == nil {
		return errors.New("this result has no text")
	}
	advice := `The input is one string, since the result holds no JSON. Use grep, or a filter such as split("\n")[0:20][]`
	if _, isText := blamed.(string); !isText {
		advice = "The input is " + shapeOf(blamed) + "\nTry a filter such as " + exampleFor(blamed)
	}
	return fmt.Errorf("jq: %s\n%s", clip(failure.Error(), errorBytes), advice)
}

func run(code *gojq.Code, input any, emit func(any)) error {
	values := code.Run(input)
	for {
		value, more := values.Next()
		if !more {
			return nil
		}
		if halt, ok := value.(*gojq.HaltError); ok && halt.Value() == nil {
			return nil
		}
		if err, ok := value.(error); ok {
			return err
		}
		emit(value)
	}
}

func exampleFor(input any) string {
	if _, isArray := input.([]any); isArray {
		return `length, .[0:3] or .[] | select(.KEY == "value")`
	}
	return `keys, .KEY[0:3] or .["a-key"] | length`
}

// jqText returns the values of a filter as lines for grep, with strings unquoted.
// ofText says that the filter was given the result as one string.
func jqText(r Result, filter string) (lines string, ofText bool, err error) {
	var text strings.Builder
	begin := func(input any) {
		text.Reset()
		_, ofText = input.(string)
	}
	err = jq(r, filter, begin, func(value any) {
		line, isString := value.(string)
		if !isString {
			line = encode(value)
		}
		text.WriteString(line)
		text.WriteByte('\n')
	})
	return text.String(), ofText, err
}

func encode(value any) string {
	encoded, _ := gojq.Marshal(value) // it takes whatever a filter gives
	return string(encoded)
}
