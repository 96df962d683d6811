package scan

// The rules here find the passwords on command lines that no name gives away.

// userOption takes the password in --user name:password.
func (w *walk) userOption(_, user int) {
	user, _ = w.run(user, quotes, 1)
	colon, _ := w.run(user, urlUser, 128)
	start, ok := w.skip(colon, ":")
	if end, _ := w.run(start, urlPassword, 256); ok && strong(w.chars(start, end)) && !example(w.scratch) {
		w.secret(start, end, kindPassword)
	}
}

const longestCommand = 160

var commandChars = alnum.with(" -_./=:$'\"{}@%")

// mysqlOption takes the password that is joined to -p. Other programs have
// -print and -p3306:3306, so a plain word counts only beside a user.
func (w *walk) mysqlOption(_, at int) {
	end, _ := w.run(at, commandChars, longestCommand)
	hasUser := false
	for at = w.align(at - 1); at < end; _, at = w.char(at) {
		option, ok := w.skip(at, " -")
		if !ok {
			continue
		}
		letter, rest := w.char(option)
		hasUser = hasUser || letter == 'u'
		if letter != 'p' {
			continue
		}
		value := w.optionValue(rest)
		if text := w.chars(value.Start, value.End); !only(text, digits.with(":.")) && (hasUser || strong(text)) && passwordLike(nil, text) {
			w.secret(value.Start, value.End, kindPassword)
		}
		return
	}
}

func (w *walk) passwordArgument(_, at int) {
	at, _ = w.run(at, blanks, 1)
	if value := w.optionValue(at); passwordLike(nil, w.chars(value.Start, value.End)) {
		w.secret(value.Start, value.End, kindPassword)
	}
}

// optionValue finds the value of a one-letter option.
func (w *walk) optionValue(at int) Span {
	value, quoted := w.value(at)
	if quoted && w.endsAtQuote(value.End) {
		return value
	}
	if whole, ok := w.generatedValue(at, at); ok {
		return whole
	}
	return value
}

// passwordOption returns the rule for a program that takes its password after an option.
func passwordOption(option string) func(*walk, int, int) {
	return func(w *walk, _, at int) {
		end, _ := w.run(at, commandChars, longestCommand)
		for at = w.align(at - 1); at < end; _, at = w.char(at) {
			if value, ok := w.skip(at, option); ok {
				w.passwordArgument(at, value)
				return
			}
		}
	}
}
