package logformat

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

// A byteClass is a set of bytes, represented as a bit in the entries of byteClassTable.
type byteClass uint32

const (
	digitClass    byteClass = 1 << iota
	countClass              // an integer or "-"
	decimalClass            // a number or "-"
	methodClass             // the bytes that nginx accepts in a method
	addressClass            // an address or host name, with port and zone
	tokenClass              // a name, path or ID, without the common separators
	wordClass               // no blank or quote
	nonSpaceClass           // everything but a space
	nonColonClass
	dashClass
	alnumClass
	fileClass // the typical bytes of a file path
	letterClass
	nameClass      // a label or a host name
	separatorClass // the separators that inference recognizes, apart from the space
	timesClass     // decimalClass and the space
)

var byteClassTable = func() (table [256]byteClass) {
	const digits, upper, lower = "0123456789", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz"
	for c, members := range map[byteClass]string{
		digitClass:     digits,
		countClass:     digits + "-",
		decimalClass:   digits + "-.",
		methodClass:    upper + "-_",
		addressClass:   digits + upper + lower + ".:-_%[]*",
		tokenClass:     digits + upper + lower + ".:-_%[]*/+=@",
		fileClass:      digits + upper + lower + "./-_~+@",
		dashClass:      "-",
		letterClass:    upper + lower,
		nameClass:      digits + upper + lower + ".-_",
		separatorClass: "\t\x01|,;^~#`!@",
		timesClass:     digits + "-. ",
		alnumClass:     digits + upper + lower,
	} {
		for _, b := range []byte(members) {
			table[b] |= c
		}
	}
	for b := range table {
		if b >= utf8.RuneSelf {
			table[b] |= fileClass
		}
		if b != ':' {
			table[b] |= nonColonClass
		}
		if b != ' ' {
			table[b] |= nonSpaceClass
		}
		if b != ' ' && b != '\t' && b != '"' {
			table[b] |= wordClass
		}
	}
	return table
}()

func (c byteClass) contains(b byte) bool { return byteClassTable[b]&c != 0 }

func (c byteClass) containsAll(text []byte) bool { return c.skip(text, 0) == len(text) }

// skip returns the end offset of the run of bytes in c that starts at pos.
func (c byteClass) skip(text []byte, pos int) int {
	for uint(pos) < uint(len(text)) && byteClassTable[text[pos]]&c != 0 {
		pos++
	}
	return pos
}

// skipList returns the end offset of the list of runs of c that starts at pos. nginx
// separates items with ", ", and upstream groups with " : ".
func (c byteClass) skipList(text []byte, pos int) int {
	for start := pos; ; {
		pos = c.skip(text, pos)
		switch {
		case pos == len(text):
			return pos
		case text[pos] == ',', text[pos] == ' ' && pos > start && text[pos-1] == ',':
			pos++
		case hasPrefix(text[pos:], " : "):
			pos += len(" : ")
		default:
			return pos
		}
	}
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

// getByte returns text[pos], or 0 if pos is out of range.
func getByte(text []byte, pos int) byte {
	if uint(pos) < uint(len(text)) {
		return text[pos]
	}
	return 0
}

// The lowest and highest bit of each byte of a word.
const lowBits, highBits = 0x0101010101010101, 0x8080808080808080

// matchByte returns 0 if no byte of word equals b. Otherwise the lowest set bit of the
// result is in the first byte that does.
func matchByte(word uint64, b byte) uint64 {
	word ^= uint64(b) * lowBits
	return (word - lowBits) &^ word & highBits
}

// findFirstMatch returns the index of the first matching byte, or -1, given the matchByte
// results low and high of two consecutive words.
func findFirstMatch(low, high uint64) int {
	if low|high == 0 {
		return -1
	}
	bit := bits.TrailingZeros64(low)
	return (bit + bits.TrailingZeros64(high)&-(bit>>6)) >> 3
}

// findByte returns the index of the first b at or after pos, or len(text).
func findByte(text []byte, pos int, b byte) int {
	// Most fields are short, and bytes.IndexByte has a high setup cost.
	if remainder := text[pos:]; len(remainder) >= 16 {
		if i := findFirstMatch(matchByte(binary.LittleEndian.Uint64(remainder), b), matchByte(binary.LittleEndian.Uint64(remainder[8:]), b)); i >= 0 {
			return pos + i
		}
		pos += 16
	}
	if i := bytes.IndexByte(text[pos:], b); i >= 0 {
		return pos + i
	}
	return len(text)
}

// findQuote returns the index of the first unescaped quote at or after pos, or len(text).
func findQuote(text []byte, pos int) int {
	for {
		i := bytes.IndexByte(text[pos:], '"')
		if i < 0 {
			return len(text)
		}
		quote := pos + i
		backslashStart := quote
		for backslashStart > pos && text[backslashStart-1] == '\\' {
			backslashStart--
		}
		if (quote-backslashStart)&1 == 0 {
			return quote
		}
		pos = quote + 1
	}
}

func isBlank(b byte) bool { return b <= ' ' && (b == ' ' || b == '\t') }

func skipBlanks(text []byte, pos int) int {
	for pos < len(text) && isBlank(text[pos]) {
		pos++
	}
	return pos
}

func trimBlanks(text []byte) []byte {
	end := len(text)
	for end > 0 && isBlank(text[end-1]) {
		end--
	}
	return text[skipBlanks(text[:end], 0):end]
}

// parseDigits returns the decimal value of text, or 0 if text has a non-digit or more than 18 digits.
func parseDigits(text []byte) (n int64) {
	const maxDigits = 18
	if len(text) > maxDigits {
		return 0
	}
	for _, b := range text {
		if b-'0' > 9 {
			return 0
		}
		n = n*10 + int64(b-'0')
	}
	return n
}
