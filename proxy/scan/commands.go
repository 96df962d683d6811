package scan

import (
	"bytes"
	"strings"
)

// The rules here find the passwords that only their place in a command or a call gives away.

func commandKeywords() (keywords []keyword) {
	for _, rule := range []struct {
		openings string // separated by |
		run      func(*walk, int, int)
	}{
		{"mysql |mysqldump |mysqladmin |mariadb ", (*walk).mysqlOption},
		{"sshpass -p", (*walk).passwordArgument},
		{"docker login |az login |mongosh ", afterOption(" -p ", (*walk).passwordArgument)},
		{"sqlcmd ", afterOption(" -P ", (*walk).passwordArgument)},
		{"redis-cli ", afterOption(" -a ", (*walk).passwordArgument)},
		{"ldapsearch |ldapadd |ldapmodify ", afterOption(" -w ", (*walk).passwordArgument)},
		{"curl ", afterOption(" -u ", (*walk).userOption)},
		{"--user |stats auth ", (*walk).userOption},
		{"chpasswd", (*walk).echoedUser},
		{"ConvertTo-SecureString |enable secret |snmp-server community |password 0 ", (*walk).strongArgument},
		{"auth=(|BasicAuth(|.login(|getConnection(|NetworkCredential(", (*walk).lastArgument},
	} {
		for opening := range strings.SplitSeq(rule.openings, "|") {
			keywords = append(keywords, secretKeyword(opening, rule.run))
		}
	}
	return keywords
}

// userOption takes the password in --user name:password.
func (w *walk) userOption(_, user int) {
	user, _ = w.run(user, quotes, 1)
	colon, _ := w.run(user, urlUser, 128)
	start, ok := w.skip(colon, ":")
	if end, _ := w.run(start, urlPassword, 256); ok && strong(w.chars(start, end)) && !example(w.scratch) {
		w.secretAhead(start, end, kindPassword)
	}
}

// echoedUser takes the password in echo name:password | chpasswd.
func (w *walk) echoedUser(program, _ int) {
	const echo = "echo "
	from := max(program-lookBehind, 0)
	if at := bytes.LastIndex(w.text[from:program], []byte(echo)); at >= 0 {
		w.userOption(program, from+at+len(echo))
	}
}

const longestCommand = 160

var commandChars = alnum.with(" -_./=:$'\"{}@%?,")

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
			w.secretAhead(value.Start, value.End, kindPassword)
		}
		return
	}
}

func (w *walk) passwordArgument(_, at int) {
	at, _ = w.run(at, blanks, 1)
	if value := w.optionValue(at); passwordLike(nil, w.chars(value.Start, value.End)) {
		w.secretAhead(value.Start, value.End, kindPassword)
	}
}

// strongArgument is passwordArgument where a word or another option may stand instead.
func (w *walk) strongArgument(_, at int) {
	value := w.optionValue(at)
	if text := w.chars(value.Start, value.End); strong(text) && passwordLike(nil, text) {
		w.secretAhead(value.Start, value.End, kindPassword)
	}
}

// lastArgument takes the string that ends a call such as login(user, "password").
func (w *walk) lastArgument(_, at int) {
	var last Span
	for count := 1; count <= 3; count++ {
		at, _ = w.run(at, spaces, 80)
		if quote, _ := w.char(at); quotes.has(quote) {
			last, _ = w.quoted(at, false)
			at = w.skipQuote(last.End)
		} else {
			last = Span{}
			at, _ = w.run(at, dotted, 64)
		}
		char, next := w.char(at)
		if text := w.chars(last.Start, last.End); char == ')' && count > 1 && strong(text) && passwordLike(nil, text) {
			w.secretAhead(last.Start, last.End, kindPassword)
		}
		if char != ',' {
			return
		}
		at = next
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

// afterOption returns a rule that applies another after an option of the command.
func afterOption(option string, rule func(*walk, int, int)) func(*walk, int, int) {
	return func(w *walk, _, at int) {
		end, _ := w.run(at, commandChars, longestCommand)
		for at = w.align(at - 1); at < end; _, at = w.char(at) {
			if value, ok := w.skip(at, option); ok {
				rule(w, at, value)
				return
			}
		}
	}
}
