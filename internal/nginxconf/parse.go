package nginxconf

import (
	"errors"
	"fmt"
	"strings"
)

// maxDepth limits the nesting of blocks and of includes. Real configurations stay far below it.
const maxDepth = 100

type directive struct {
	name  string
	args  []string
	block []directive
	file  string
	line  int
}

func (d directive) formatPosition() string { return fmt.Sprintf("%s:%d", d.file, d.line) }

// parseFile parses text, the content of file. It does not validate directive names, so it
// accepts those of any module, and the entries of map, geo and types blocks.
func parseFile(file, text string) ([]directive, error) {
	t := newTokenizer(text)
	block, err := parseBlock(t, file, 0)
	if err != nil {
		return nil, fmt.Errorf("%s:%d: %w; check the file with nginx -t", file, t.line, err)
	}
	return block, nil
}

func parseBlock(t *tokenizer, file string, depth int) ([]directive, error) {
	if depth > maxDepth {
		return nil, errors.New("blocks are nested too deeply")
	}
	var block []directive
	for {
		first, err := t.next()
		switch {
		case err != nil:
			return nil, err
		case first.kind == endOfText && depth == 0, first.kind == closeBrace && depth > 0:
			return block, nil
		case first.kind == endOfText:
			return nil, errors.New(`the file ends before a closing "}"`)
		case first.kind != word:
			return nil, fmt.Errorf("unexpected %q", first.text)
		}
		d := directive{name: first.text, file: file, line: t.line}
		if err := parseDirectiveBody(t, &d, depth); err != nil {
			return nil, err
		}
		block = append(block, d)
	}
}

// parseDirectiveBody parses the arguments and the block that follow a directive's name into d.
func parseDirectiveBody(t *tokenizer, d *directive, depth int) error {
	for {
		tok, err := t.next()
		switch {
		case err != nil || tok.kind == semicolon:
			return err
		case tok.kind == word:
			d.args = append(d.args, tok.text)
		case tok.kind != openBrace:
			return fmt.Errorf(`%.40q lacks its ";"`, d.name)
		case strings.HasSuffix(d.name, "_by_lua_block"):
			return t.skipLua()
		default:
			d.block, err = parseBlock(t, d.file, depth+1)
			return err
		}
	}
}
