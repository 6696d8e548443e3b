package nginxconf

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const (
	bom        = "\uFEFF"
	whitespace = " \t\r\n"
)

type tokenKind int

const (
	endOfText tokenKind = iota
	word
	semicolon
	openBrace
	closeBrace
)

type token struct {
	kind  tokenKind
	text  string // for a word, with its escapes resolved
	quote byte   // the quote character that enclosed the word, or 0
}

var errUnterminatedQuote = errors.New("a quote is never closed")

// tokenizer splits text by nginx's rules: #, } and quotes are special only at
// the start of a word, and ${ does not open a block.
type tokenizer struct {
	remaining string
	line      int // the line number of the first byte of remaining
}

func newTokenizer(text string) *tokenizer {
	return &tokenizer{remaining: strings.TrimPrefix(text, bom), line: 1}
}

func (t *tokenizer) consumeBytes(byteCount int) string {
	consumed := t.remaining[:byteCount]
	t.remaining = t.remaining[byteCount:]
	t.line += strings.Count(consumed, "\n")
	return consumed
}

func (t *tokenizer) skipLine() {
	line, _, _ := strings.Cut(t.remaining, "\n")
	t.consumeBytes(len(line))
}

func (t *tokenizer) next() (token, error) {
	for t.remaining != "" {
		switch t.remaining[0] {
		case ' ', '\t', '\r', '\n':
			t.consumeBytes(1)
		case '#':
			t.skipLine()
		case ';':
			return token{kind: semicolon, text: t.consumeBytes(1)}, nil
		case '{':
			return token{kind: openBrace, text: t.consumeBytes(1)}, nil
		case '}':
			return token{kind: closeBrace, text: t.consumeBytes(1)}, nil
		case '"', '\'':
			return t.readQuotedWord()
		default:
			return t.readUnquotedWord(), nil
		}
	}
	return token{}, nil
}

func (t *tokenizer) readUnquotedWord() token {
	n := 0
	for n < len(t.remaining) && strings.IndexByte(whitespace+";{", t.remaining[n]) < 0 {
		if t.remaining[n] == '\\' || strings.HasPrefix(t.remaining[n:], "${") {
			n++
		}
		n++
	}
	return token{kind: word, text: unescapeWord(t.consumeBytes(min(n, len(t.remaining))))}
}

func (t *tokenizer) readQuotedWord() (token, error) {
	quote := t.remaining[0]
	content, err := t.readQuotedString()
	if err != nil {
		return token{}, err
	}
	if t.remaining != "" && strings.IndexByte(whitespace+";{)", t.remaining[0]) < 0 {
		return token{}, fmt.Errorf("unexpected %q after a closing quote", t.remaining[:1])
	}
	return token{kind: word, text: unescapeWord(content), quote: quote}, nil
}

// readQuotedString consumes an nginx or Lua string and returns its content, still escaped.
func (t *tokenizer) readQuotedString() (string, error) {
	for i := 1; i < len(t.remaining); i++ {
		switch t.remaining[i] {
		case '\\':
			i++
		case t.remaining[0]:
			return t.consumeBytes(i + 1)[1:i], nil
		}
	}
	return "", errUnterminatedQuote
}

// escapes are the six sequences that nginx resolves. It preserves any other backslash.
var escapes = strings.NewReplacer(`\"`, `"`, `\'`, `'`, `\\`, `\`, `\t`, "\t", `\r`, "\r", `\n`, "\n")

func unescapeWord(s string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	return escapes.Replace(s)
}

var luaLongBracket = regexp.MustCompile(`^(?:--)?\[(=*)\[`)

// skipLua consumes a Lua block whose opening brace has been read. Braces in
// Lua strings and comments are ignored.
func (t *tokenizer) skipLua() error {
	for depth := 1; t.remaining != ""; {
		if m := luaLongBracket.FindStringSubmatch(t.remaining); m != nil {
			_, after, _ := strings.Cut(t.remaining[len(m[0]):], "]"+m[1]+"]")
			t.consumeBytes(len(t.remaining) - len(after))
			continue
		}
		switch c := t.remaining[0]; {
		case strings.HasPrefix(t.remaining, "--"):
			t.skipLine()
			continue
		case c == '"' || c == '\'':
			if _, err := t.readQuotedString(); err != nil {
				return err
			}
			continue
		case c == '{':
			depth++
		case c == '}':
			depth--
		}
		t.consumeBytes(1)
		if depth == 0 {
			return nil
		}
	}
	return errors.New("a Lua block is never closed")
}
