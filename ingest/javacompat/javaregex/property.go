package javaregex

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// blockTable has a line for each Unicode block: its first and last code point, and its name.
//
//go:generate sh -c "java testdata/Java.java blocks > blocks.txt"
//go:embed blocks.txt
var blockTable string

// emojiTable has the ranges of the emoji properties, which package unicode lacks, in the
// format of blockTable.
//
//go:generate sh -c "java testdata/Java.java emoji > emoji.txt"
//go:embed emoji.txt
var emojiTable string

// posixRanges has the ranges of the POSIX classes, which are ASCII-only unless (?U) is set.
var posixRanges = map[string]string{
	"Lower": "az", "Upper": "AZ", "ASCII": "\x00\x7f", "Alpha": "AZaz", "Digit": "09", "Alnum": "09AZaz",
	"Punct": "!/:@[`{~", "Graph": "!~", "Print": " ~", "Blank": "\t\t  ", "Cntrl": "\x00\x1f\x7f\x7f",
	"XDigit": "09AFaf", "Space": "\t\r  ",
}

// lookUpProperty returns the class of \p{name}, or nil if name is unknown.
func (p *parser) lookUpProperty(name string) runeSet {
	if key, value, ok := strings.Cut(name, "="); ok {
		switch strings.ToLower(key) {
		case "sc", "script":
			return lookUpScript(value)
		case "blk", "block":
			return lookUpBlock(value)
		case "gc", "general_category":
			return p.lookUpCategory(value)
		}
		return nil
	}
	if suffix, ok := strings.CutPrefix(name, "In"); ok {
		return lookUpBlock(suffix)
	}
	if suffix, ok := strings.CutPrefix(name, "Is"); ok {
		return mergeSets(p.lookUpBinaryProperty(suffix), p.lookUpCategory(suffix), lookUpScript(suffix))
	}
	if suffix, ok := strings.CutPrefix(name, "java"); ok {
		return p.lookUpJavaMethod(suffix)
	}
	switch bounds, ok := posixRanges[name]; {
	case !ok:
		return p.lookUpCategory(name)
	case p.hasFlag('U'):
		return p.lookUpBinaryProperty(name)
	case p.hasFlag('i') && (name == "Lower" || name == "Upper"):
		return newSetFromRanges(posixRanges["Alpha"])
	default:
		return newSetFromRanges(bounds)
	}
}

func (p *parser) lookUpCategory(name string) runeSet {
	switch {
	case p.hasFlag('i') && (name == "Lu" || name == "Ll" || name == "Lt"):
		return newSetFromTables(unicode.LC)
	case name == "LD":
		return newSetFromTables(unicode.L, unicode.Nd)
	case name == "L1":
		return newSetFromRanges("\x00\u00ff")
	case name == "all":
		return runeSet{}.complement()
	case unicode.Categories[name] != nil:
		return newSetFromTables(unicode.Categories[name])
	}
	return nil
}

// lookUpBinaryProperty returns a binary Unicode property or the Unicode version of a
// POSIX class, or nil if name is unknown.
func (p *parser) lookUpBinaryProperty(name string) runeSet {
	name = normalizeName(name)
	if p.hasFlag('i') && slices.Contains([]string{"LOWER", "LOWERCASE", "UPPER", "UPPERCASE", "TITLECASE"}, name) {
		return newSetFromTables(unicode.LC, unicode.Other_Lowercase, unicode.Other_Uppercase)
	}
	switch name {
	case "ASCII":
		return newSetFromRanges(posixRanges[name])
	case "ALPHABETIC", "ALPHA":
		return newAlphabeticSet()
	case "ALNUM":
		return mergeSets(newAlphabeticSet(), newSetFromTables(unicode.Nd))
	case "LETTER":
		return newSetFromTables(unicode.L)
	case "IDEOGRAPHIC":
		return newSetFromTables(unicode.Ideographic)
	case "LOWERCASE", "LOWER":
		return newSetFromTables(unicode.Ll, unicode.Other_Lowercase)
	case "UPPERCASE", "UPPER":
		return newSetFromTables(unicode.Lu, unicode.Other_Uppercase)
	case "TITLECASE":
		return newSetFromTables(unicode.Lt)
	case "PUNCTUATION", "PUNCT":
		return newSetFromTables(unicode.P)
	case "CONTROL", "CNTRL":
		return newSetFromTables(unicode.Cc)
	case "WHITESPACE", "SPACE":
		return newSetFromTables(unicode.White_Space)
	case "BLANK":
		return mergeSets(newSetFromTables(unicode.Zs), newSetFromRunes("\t"))
	case "DIGIT":
		return newSetFromTables(unicode.Nd)
	case "HEXDIGIT", "XDIGIT":
		return newSetFromTables(unicode.Nd, unicode.Hex_Digit)
	case "GRAPH":
		return newSetFromTables(unicode.Z, unicode.Cc, unicode.Cs, unicode.Cn).complement()
	case "PRINT":
		return newSetFromTables(unicode.Zl, unicode.Zp, unicode.Cc, unicode.Cs, unicode.Cn).complement()
	case "JOINCONTROL":
		return newSetFromTables(unicode.Join_Control)
	case "NONCHARACTERCODEPOINT":
		return newSetFromTables(unicode.Noncharacter_Code_Point)
	case "ASSIGNED":
		return newSetFromTables(unicode.Cn).complement()
	case "WORD":
		return newUnicodeWordSet()
	}
	return lookUpRanges(emojiTable, name)
}

// lookUpJavaMethod returns the characters for which Java's Character.is<name> is true.
func (p *parser) lookUpJavaMethod(name string) runeSet {
	switch name {
	case "LowerCase", "UpperCase", "TitleCase", "Digit", "Letter", "Alphabetic", "Ideographic":
		return p.lookUpBinaryProperty(name)
	case "LetterOrDigit":
		return p.lookUpCategory("LD")
	case "Defined":
		return p.lookUpBinaryProperty("Assigned")
	case "ISOControl":
		return newSetFromTables(unicode.Cc)
	case "SpaceChar":
		return newSetFromTables(unicode.Z)
	case "Whitespace":
		return mergeSets(newSetFromTables(unicode.Z).intersectWith(newSetFromRunes("\u00a0\u2007\u202f").complement()), newSetFromRanges("\t\r\x1c\x1f"))
	case "JavaIdentifierStart":
		return newSetFromTables(unicode.L, unicode.Nl, unicode.Sc, unicode.Pc)
	case "JavaIdentifierPart":
		return mergeSets(p.lookUpJavaMethod("JavaIdentifierStart"), newSetFromTables(unicode.Nd, unicode.Mc, unicode.Mn), p.lookUpJavaMethod("IdentifierIgnorable"))
	case "IdentifierIgnorable":
		return mergeSets(newSetFromTables(unicode.Cf), newSetFromRanges("\x00\x08\x0e\x1b\x7f\u009f"))
	}
	return nil
}

func newAlphabeticSet() runeSet {
	return newSetFromTables(unicode.L, unicode.Nl, unicode.Other_Alphabetic, unicode.Other_Lowercase, unicode.Other_Uppercase)
}

func newUnicodeWordSet() runeSet {
	return mergeSets(newAlphabeticSet(), newSetFromTables(unicode.M, unicode.Nd, unicode.Pc, unicode.Join_Control))
}

func lookUpScript(name string) runeSet {
	for scriptName, table := range unicode.Scripts {
		if strings.EqualFold(scriptName, name) {
			return newSetFromTables(table)
		}
	}
	return nil
}

func lookUpBlock(name string) runeSet {
	return lookUpRanges(blockTable, strings.Replace(normalizeName(name), "GREEKANDCOPTIC", "GREEK", 1))
}

// lookUpRanges returns the ranges that table lists for normalizedName, or nil if there are none.
func lookUpRanges(table, normalizedName string) (ranges runeSet) {
	for line := range strings.Lines(table) {
		var r runeRange
		var name string
		_, err := fmt.Sscanf(line, "%x %x %s", &r.first, &r.last, &name)
		if err == nil && normalizeName(name) == normalizedName {
			ranges = append(ranges, r)
		}
	}
	return ranges
}

// normalizeName converts name to upper case and removes spaces, underscores and hyphens.
func normalizeName(name string) string {
	return strings.ToUpper(separatorRemover.Replace(name))
}

var separatorRemover = strings.NewReplacer(" ", "", "_", "", "-", "")
