// Package nginxconf discovers access logs and their formats in an nginx configuration.
package nginxconf

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// LogFormat is a log_format directive.
type LogFormat struct {
	Name string
	// Escape is "default", "json" or "none". It is "" if the input was only a template,
	// which does not specify the escaping.
	Escape string
	// Template is the directive's strings, joined, with their escapes resolved.
	Template string
}

var variablePattern = regexp.MustCompile(`\$(?:\{\w+\}|\w+)`)

// ParseLogFormat parses a user-supplied format. text is a complete log_format
// directive, alone or among other statements, any suffix of one that includes its quoted
// strings, or the bare template.
func ParseLogFormat(text string) (LogFormat, error) {
	f, err := parseLogFormat(strings.Trim(strings.TrimPrefix(text, bom), "\r\n"))
	if err == nil && !variablePattern.MatchString(f.Template) {
		err = errors.New("it has no variable such as $status; put it in single quotes, so that the shell does not expand $")
	}
	if err != nil {
		return LogFormat{}, fmt.Errorf("log format: %w", err)
	}
	return f, nil
}

func parseLogFormat(text string) (LogFormat, error) {
	if words, err := findFormatStatement(text); len(words) > 0 {
		if err != nil {
			return LogFormat{}, fmt.Errorf("%w; paste one log_format directive as nginx.conf has it", err)
		}
		return parseFormatArgs(getTokenTexts(words[1:]))
	}
	words, err := parseSingleStatement(text)
	if errors.Is(err, errUnterminatedQuote) && strings.HasPrefix(text, "'") {
		return LogFormat{}, fmt.Errorf("%w; paste the whole log_format directive", err)
	}
	if prefixWordCount, ok := matchDirectiveSuffix(words, text); ok && err == nil {
		args := getTokenTexts(words)
		if prefixWordCount == 0 || strings.HasPrefix(args[0], "escape=") {
			args = slices.Insert(args, 0, "")
		}
		f, err := parseFormatArgs(args)
		if prefixWordCount == 0 {
			f.Escape = ""
		}
		return f, err
	}
	if strings.Contains(text, "\n") || strings.Contains(text, "log_format ") {
		return LogFormat{}, errors.New("it is neither one line nor a directive; paste the whole log_format directive, not commented out")
	}
	return LogFormat{Template: unescapeWord(text)}, nil
}

// findFormatStatement returns the words of the log_format statement in text, if there
// is one. Braces need not be balanced, because pasted text may start or end anywhere.
func findFormatStatement(text string) ([]token, error) {
	var words []token
	t := newTokenizer(text)
	for atStatementStart, inFormat := true, false; ; {
		tok, err := t.next()
		isWord := tok.kind == word
		switch {
		case err != nil || tok.kind == endOfText:
			return words, err
		case atStatementStart && isWord && tok.text == "log_format":
			if words != nil {
				return words, errors.New("it has several formats")
			}
			inFormat = true
		case inFormat && tok.kind == semicolon:
			inFormat = false
		case inFormat && !isWord:
			return words, fmt.Errorf("unexpected %.40q", tok.text)
		case inFormat && len(words) > 2 && tok.quote == 0 && (tok.text == "access_log" || tok.text == "log_format"):
			return words, errors.New(`log_format lacks its ";"`)
		}
		if inFormat {
			words = append(words, tok)
		}
		atStatementStart = !isWord
	}
}

// parseSingleStatement returns the words of text, which must be one statement, with or
// without its semicolon.
func parseSingleStatement(text string) ([]token, error) {
	t := newTokenizer(text)
	var words []token
	for ended := false; ; {
		tok, err := t.next()
		switch {
		case err != nil || tok.kind == endOfText:
			return words, err
		case tok.kind == word && !ended:
			words = append(words, tok)
		case tok.kind == semicolon:
			ended = true
		default:
			return words, fmt.Errorf("unexpected %.40q", tok.text)
		}
	}
}

func getTokenTexts(words []token) []string {
	out := make([]string, len(words))
	for i, w := range words {
		out[i] = w.text
	}
	return out
}

var nameOrEscape = regexp.MustCompile(`^(?:escape=)?\w[\w.-]*$`)

// matchDirectiveSuffix reports whether words are a directive's quoted strings rather than
// a bare template. prefixWordCount counts the name and escape= words that precede them.
func matchDirectiveSuffix(words []token, text string) (prefixWordCount int, ok bool) {
	for prefixWordCount < min(2, len(words)) && words[prefixWordCount].quote == 0 && nameOrEscape.MatchString(words[prefixWordCount].text) {
		prefixWordCount++
	}
	templateStrings := words[prefixWordCount:]
	if len(templateStrings) == 0 || slices.ContainsFunc(templateStrings, func(w token) bool { return w.quote == 0 }) ||
		prefixWordCount == 2 && !strings.HasPrefix(words[1].text, "escape=") {
		return 0, false
	}
	// "$remote_addr" "$status" is ambiguous. It is a template if joining the strings would
	// leave two fields without a separator, and nothing else indicates directive syntax.
	hasDirectiveSyntax := strings.Contains(text, "\n") || slices.ContainsFunc(templateStrings, func(w token) bool {
		return w.quote == '\'' || strings.Contains(w.text, `"`)
	})
	for i := 1; i < len(templateStrings) && !hasDirectiveSyntax; i++ {
		const separators = whitespace + "|,;"
		left, right := templateStrings[i-1].text, templateStrings[i].text
		if strings.TrimRight(left, separators) == left && strings.TrimLeft(right, separators) == right {
			return 0, false
		}
	}
	return prefixWordCount, true
}

// parseFormatArgs parses the arguments of a log_format directive.
func parseFormatArgs(args []string) (LogFormat, error) {
	if len(args) < 2 {
		return LogFormat{}, errors.New("log_format needs a name and then the format")
	}
	f, templateStrings := LogFormat{Name: args[0], Escape: "default"}, args[1:]
	if escape, ok := strings.CutPrefix(templateStrings[0], "escape="); ok {
		if escape != "default" && escape != "json" && escape != "none" {
			return LogFormat{}, fmt.Errorf("unknown escape %.40q; use default, json or none", escape)
		}
		f.Escape, templateStrings = escape, templateStrings[1:]
	}
	f.Template = strings.Join(templateStrings, "")
	return f, nil
}

// newCombinedFormat returns nginx's built-in format.
func newCombinedFormat() LogFormat {
	return LogFormat{"combined", "default",
		`$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent"`}
}
