package access

import (
	"slices"
	"strings"

	"spine/proxy/call"
)

const (
	// fileKeywords stand before a file's name, as DuckDB's read_csv and its like do.
	fileKeywords = " attach database into from to infile outfile dumpfile readfile writefile load_file load_extension" +
		" pg_read_file pg_read_binary_file pg_ls_dir lo_import "
	// pureCalls may stand before a parenthesis in a statement that changes
	// nothing else. Any other function may do anything.
	pureCalls = " select from join on using where and or not in exists any all as by having over filter within when then else case" +
		" union intersect except distinct values lateral between like is limit offset explain materialized array row conflict returning" +
		" count sum avg min max total abs round floor ceil ceiling mod power sqrt random coalesce nullif ifnull iif if greatest least cast" +
		" length char_length lower upper trim ltrim rtrim substr substring replace concat concat_ws left right instr position split_part" +
		" printf format hex typeof date time datetime julianday strftime unixepoch now extract date_trunc date_part date_format age year month day" +
		" to_char to_date to_timestamp row_number rank dense_rank ntile lag lead first_value last_value percentile_cont stddev" +
		" group_concat string_agg array_agg json_agg jsonb_agg json_extract json_object json_each json_build_object unnest generate_series" +
		" gen_random_uuid version pg_size_pretty pg_total_relation_size pragma_table_info varchar char numeric decimal" +
		" group rollup cube sets grouping top interval ilike timestamp current_date curdate datediff dateadd date_add date_sub timestampdiff" +
		" weekday dayofweek hour minute second quarter week from_unixtime unix_timestamp make_date convert isnull nvl to_number initcap lpad rpad" +
		" reverse strpos len starts_with regexp_replace regexp_match regexp_matches md5 trunc ln log exp sign variance stddev_pop stddev_samp corr" +
		" percentile_disc percent_rank cume_dist nth_value median mode bool_and bool_or array_length array_to_string string_to_array cardinality" +
		" to_json to_jsonb row_to_json jsonb_build_object jsonb_array_elements jsonb_array_length jsonb_each jsonb_object_keys jsonb_typeof" +
		" jsonb_pretty json_array_length json_group_array json_unquote to_tsvector to_tsquery plainto_tsquery ts_rank uuid uuid_generate_v4" +
		" database current_database current_schema current_setting pg_typeof pg_relation_size pg_table_size pg_indexes_size pg_database_size" +
		" pg_get_indexdef pg_get_constraintdef pg_get_viewdef pg_get_functiondef pg_get_expr format_type obj_description col_description "
	// pureQualified are the same, with their schema.
	pureQualified = " auth.uid auth.role auth.jwt "
)

// token is a word in lower case, a sign, or the text between quotes.
type token struct {
	text   string
	quoted bool
}

func parseSQL(query string) (parsed code) {
	tokens, plain := lexSQL(query)
	var statement []string // its words and signs, with "'" for whatever is quoted
	end := func() {
		if len(statement) > 0 {
			effect := effectOf(statement)
			plain = plain && effect != ""
			parsed.raise(effect, "its SQL runs %.20s", strings.ToUpper(statement[0]))
		}
		statement = statement[:0]
	}
	var before, last string
	for _, t := range tokens {
		// A bare name in quotes is more likely a table's.
		if t.quoted && strings.ContainsAny(t.text, `./\`) &&
			(call.Among(last, fileKeywords) || strings.HasPrefix(last, "read_")) && !call.Among(before, " similar distinct ") {
			parsed.operands = append(parsed.operands, operand{text: t.text, op: call.OpUse})
		}
		if t.quoted {
			t.text = "'"
		}
		if t.text != "(" {
			before, last = last, t.text
		}
		if t.text == ";" {
			end()
		} else {
			statement = append(statement, t.text)
		}
	}
	end()
	if !plain && parsed.effect != call.Destructive {
		parsed.finding = finding{}
	}
	return parsed
}

// effectOf returns the effect of one statement, or "" if it cannot be told.
func effectOf(words []string) call.Effect {
	first, effect, known := words[0], call.Read, true
	naming := false // between INTO and its list of columns
	for i, word := range words {
		previous, next := "", ""
		if i > 0 {
			previous = words[i-1]
		}
		if i+1 < len(words) {
			next = words[i+1]
		}
		switch {
		case call.Among(word, " delete update ") && !call.Among(previous, " on for key ") || word == "update" && previous == "key",
			call.Among(word, " drop truncate replace overwrite ") && next != "(" && next != ",", word == "merge" && i == 0:
			return call.Destructive
		case word == "into" || word == "insert":
			effect, naming = call.Write, true
		case call.Among(word, " outfile dumpfile "):
			known = false
		case call.Among(word, " select values "):
			naming = false
		case next == "(" && naming:
			naming = false
		case next == "(" && (isWordChar(word[0]) || word == "'"):
			namesColumns := call.Among(previous, " with recursive as ") && first != "create"
			known = known && (namesColumns || call.Among(word, pureCalls) && previous != "." ||
				call.Among(strings.Join(words[max(0, i-2):i+1], ""), pureQualified))
		}
	}
	switch {
	case first == "create" && !slices.Contains(words, "select") && call.AnyAmong(words[:min(len(words), 3)], " table index schema type sequence extension policy "),
		first == "alter" && addsToTable(words), first == "comment":
		return call.Write
	case first == "pragma" && len(words) > 1 && call.Among(words[1], " table_info table_list index_list index_info foreign_key_list "):
		return call.Read
	case !known:
	case first == "create" && call.AnyAmong(words[:min(len(words), 3)], " table view "), call.Among(first, " begin commit "):
		return call.Write
	case call.Among(first, " analyze reindex ") && len(words) <= 2:
		return call.Write
	case call.Among(first, " select with values insert explain show describe "):
		if first == "explain" && !slices.Contains(words, "select") {
			return ""
		}
		return effect
	}
	return ""
}

// addsToTable reports whether an ALTER begins by adding something, or by turning a protection on.
func addsToTable(words []string) bool {
	verb := 3
	for verb+2 < len(words) && words[verb] == "." {
		verb += 2
	}
	return verb < len(words) && call.Among(words[verb], " add enable ")
}

// lexSQL splits a query. plain is false if dialects differ on where one of its
// strings or comments ends.
func lexSQL(query string) (tokens []token, plain bool) {
	plain = true
	for query != "" {
		size, closed := 1, true
		var inside string
		switch char := query[0]; {
		case char <= ' ':
		case strings.HasPrefix(query, "--"):
			inside, _, _ = strings.Cut(query, "\n")
			size = len(inside)
			plain = plain && (size == 2 || inside[2] <= ' ') && !strings.Contains(strings.TrimSuffix(inside, "\r"), "\r")
		case strings.HasPrefix(query, "/*"):
			inside, _, closed = strings.Cut(query[2:], "*/")
			size = len(inside) + 4
			plain = plain && !strings.Contains(inside, "/*") && !strings.Contains(inside[:min(len(inside), 2)], "!")
		case char == '\'' || char == '"' || char == '`':
			inside, _, closed = strings.Cut(query[1:], query[:1])
			size = len(inside) + 2
			plain = plain && !strings.HasSuffix(inside, `\`) && (char != '`' || !strings.ContainsAny(inside, `;'"`))
			tokens = append(tokens, token{inside, true})
		case isWordChar(char):
			for size < len(query) && isWordChar(query[size]) {
				size++
			}
			tokens = append(tokens, token{text: strings.ToLower(query[:size])})
		default:
			parameter := char == '$' && len(query) > 1 && query[1]-'0' < 10
			plain = plain && (parameter || strings.IndexByte(`$#[\`, char) < 0)
			tokens = append(tokens, token{text: query[:1]})
		}
		plain = plain && closed
		query = query[min(size, len(query)):]
	}
	return tokens, plain
}

func isWordChar(char byte) bool {
	return char|0x20-'a' < 26 || char-'0' < 10 || char == '_' || char >= 0x80
}
