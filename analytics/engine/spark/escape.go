package spark

import (
	"fmt"
	"regexp"
	"strings"
)

// sqlTokenPattern matches a string literal, so that its content is skipped, a name or a $name.
var sqlTokenPattern = regexp.MustCompile(`'[^']*'|\$?\w+`)

// bindArguments replaces each $name in query with a literal of args[name], if that exists.
func bindArguments(query string, args map[string]string) string {
	return sqlTokenPattern.ReplaceAllStringFunc(query, func(match string) string {
		if value, ok := args[match[1:]]; ok && match[0] == '$' {
			return encodeLiteral(value)
		}
		return match
	})
}

// encodeLiteral returns text as a hexadecimal SQL literal. The meaning of quotes, backslashes
// and ${...} depends on Spark's settings, but no setting affects hex digits.
func encodeLiteral(text string) string { return fmt.Sprintf("CAST(X'%x' AS STRING)", text) }

var globCharacter = regexp.MustCompile(`[\\*?{}\[\]]`)

// escapeGlob escapes the path of url, which Spark interprets as a glob pattern.
func escapeGlob(url string) string {
	scheme, hostAndPath, _ := strings.Cut(url, "://")
	host, path, _ := strings.Cut(hostAndPath, "/")
	return scheme + "://" + host + "/" + globCharacter.ReplaceAllString(path, `\$0`)
}
