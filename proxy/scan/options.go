package scan

// The rules here find the passwords on command lines that no name gives away.

// userOption takes the password in --user name:password.
func (w *walk) userOption(_, user int) {
	user, _ = w.run(user, quotes, 1)
	colon, _ := w.run(user, urlUser, 128)
	start, ok := w.skip(colon, ":")
	if end, _ := w.run(start, urlPassword, 256); ok && mixed(w.chars(start, end)) && !example(w.scratch) {
		w.secret(start, end, kindPassword)
	}
}

var commandChars = alnum.with(" -_./=:$'\"{}@%")

// mysqlOption takes the password that is joined to -p. Other programs have
// -print and -p3306:3306, so a plain word counts only beside a user.
func (w *walk) mysqlOption(_, at int) {
	const longestCommand = 160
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
		value, _ := w.value(rest)
		if text := w.chars(value.Start, value.End); !only(text, digits.with(":.")) && (hasUser || mixed(text)) && passwordLike(nil, text) {
			w.secret(value.Start, value.End, kindPassword)
		}
		return
	}
}

func (w *walk) sshpassOption(_, at int) {
	at, _ = w.run(at, blanks, 1)
	if value, _ := w.value(at); passwordLike(nil, w.chars(value.Start, value.End)) {
		w.secret(value.Start, value.End, kindPassword)
	}
}
