package ingest

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Properties are a component's keys and values from a Flume configuration file, without
// the key prefix that names the component.
type Properties map[string]string

// Setting describes one field of a settings struct. Parsing, defaults, weir check and
// the reference page are all derived from the field's tags:
//
//	key       Flume's key. That of a Properties field ends in a dot and matches as a prefix.
//	old       Space-separated deprecated keys, which apply if key is absent.
//	default   The value if the key is absent or empty.
//	required  Present if the key must be set.
//	oneof     The allowed values, matched case-insensitively. The field gets this spelling.
//	min, max  The bounds of a number. By default min is 0 and there is no max.
//	clamp     Present if a number below min is raised to min, as where -1 also means never.
//	unit      "s" for a time.Duration in seconds instead of milliseconds.
//	sep       The separator of a []string, in addition to whitespace.
//	help      The description.
//
// A field can also be a string, bool, int, int64 or encoding.TextUnmarshaler. A struct
// field without a key contains nested settings, whose keys start with its prefix tag.
type Setting struct {
	Key, Default, Help    string
	DeprecatedKeys, OneOf []string
	Required              bool
	Type                  reflect.Type
	Tag                   reflect.StructTag

	fieldValue reflect.Value
}

// Ignored is the type of a blank field whose key tag lists space-separated Flume keys
// that are accepted and have no effect. Its help tag gives the reason.
type Ignored struct{}

// SettingError is an error or a warning about one key.
type SettingError struct {
	Key string
	Err error
}

func (e *SettingError) Error() string { return e.Key + ": " + e.Err.Error() }
func (e *SettingError) Unwrap() error { return e.Err }

// NewSettingError returns a *SettingError for key, with a formatted message.
func NewSettingError(key, format string, args ...any) error {
	return &SettingError{key, fmt.Errorf(format, args...)}
}

// Checker is a settings struct with constraints that tags cannot express. Check accesses
// neither the network nor the disk, and may precompute values for Open.
type Checker interface{ Check() error }

// Warner is a settings struct that, once decoded, can report values that are valid but
// probably unintended. Each warning is a *SettingError.
type Warner interface{ Warnings() []error }

// DescribeSettings lists the settings in the struct that settings points to.
func DescribeSettings(settings any) []Setting {
	return describeFields(reflect.ValueOf(settings).Elem())
}

func describeFields(settings reflect.Value) (described []Setting) {
	for field, target := range settings.Fields() {
		keys := strings.Fields(field.Tag.Get("key"))
		if len(keys) == 0 && target.Kind() == reflect.Struct && (field.IsExported() || field.Anonymous) {
			for _, setting := range describeFields(target) {
				setting.Key = field.Tag.Get("prefix") + setting.Key
				described = append(described, setting)
			}
		}
		_, required := field.Tag.Lookup("required")
		for _, key := range keys {
			described = append(described, Setting{
				Key: key, Default: field.Tag.Get("default"), Help: field.Tag.Get("help"),
				DeprecatedKeys: strings.Fields(field.Tag.Get("old")), OneOf: strings.Fields(field.Tag.Get("oneof")),
				Required: required, Type: field.Type, Tag: field.Tag, fieldValue: target,
			})
		}
	}
	return described
}

// IsIgnored reports whether the setting has no effect.
func (s Setting) IsIgnored() bool { return s.Type == reflect.TypeFor[Ignored]() }

// MatchesKey reports whether key, from a configuration file, belongs to this setting.
func (s Setting) MatchesKey(key string) bool {
	return key == s.Key || slices.Contains(s.DeprecatedKeys, key) || strings.HasSuffix(s.Key, ".") && strings.HasPrefix(key, s.Key)
}

// Decode fills the struct that settings points to, and then calls its Check method if
// it is a Checker. The error joins one *SettingError for each invalid key.
func (p Properties) Decode(settings any) (err error) {
	for _, s := range DescribeSettings(settings) {
		switch {
		case s.IsIgnored():
		case s.fieldValue.Kind() == reflect.Map:
			s.fieldValue.Set(reflect.ValueOf(p.SelectPrefix(s.Key)))
		default:
			err = errors.Join(err, p.decodeSetting(s))
		}
	}
	if checker, ok := settings.(Checker); ok && err == nil {
		return checker.Check()
	}
	return err
}

// NewDefaultConfig returns a T in which each field with a default tag has that value.
// It panics if a tag does not parse, which is a programming error.
func NewDefaultConfig[T any]() T {
	var config T
	for _, s := range DescribeSettings(&config) {
		if s.Default == "" {
			continue
		}
		if err := s.parse(s.Default); err != nil {
			panic(fmt.Sprintf("invalid default for %s: %v", s.Key, err))
		}
	}
	return config
}

func (p Properties) decodeSetting(s Setting) error {
	key, value := s.Key, TrimValue(p[s.Key])
	for _, alias := range s.DeprecatedKeys {
		if aliasValue := TrimValue(p[alias]); value == "" && aliasValue != "" {
			key, value = alias, aliasValue
		}
	}
	value = cmp.Or(value, s.Default)
	if value == "" && s.Required {
		return NewSettingError(key, "it is not set (%s)", s.Help)
	}
	if value == "" {
		return nil
	}
	if len(s.OneOf) > 0 {
		i := slices.IndexFunc(s.OneOf, func(choice string) bool { return strings.EqualFold(choice, value) })
		if i < 0 {
			return NewSettingError(key, "%q is none of %s", value, strings.Join(s.OneOf, ", "))
		}
		value = s.OneOf[i]
	}
	if err := s.parse(value); err != nil {
		return &SettingError{key, err}
	}
	return nil
}

// TrimValue removes leading and trailing ASCII spaces and control characters, as Flume
// does. Other Unicode spaces remain.
func TrimValue(value string) string {
	return strings.TrimFunc(value, func(r rune) bool { return r <= ' ' })
}

// SelectPrefix returns the properties whose keys start with prefix, with prefix removed.
func (p Properties) SelectPrefix(prefix string) Properties {
	selected := Properties{}
	for key, value := range p {
		if subkey, ok := strings.CutPrefix(key, prefix); ok {
			selected[subkey] = value
		}
	}
	return selected
}

func (s Setting) parse(value string) (err error) {
	switch target := s.fieldValue.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(value))
	case *string:
		*target = value
	case *[]string:
		*target = strings.Fields(strings.ReplaceAll(value, cmp.Or(s.Tag.Get("sep"), " "), " "))
	case *bool:
		*target = strings.EqualFold(value, "true") // as in Flume, any other value is false
	case *int, *int64:
		n, err := s.parseNumber(value)
		s.fieldValue.SetInt(n)
		return err
	case *time.Duration:
		unit := time.Millisecond
		if s.Tag.Get("unit") == "s" {
			unit = time.Second
		}
		n, err := s.parseNumber(value)
		*target = min(time.Duration(n), math.MaxInt64/unit) * unit // Long.MAX_VALUE commonly means never, and must not overflow
		return err
	default:
		return fmt.Errorf("a setting cannot have the type %T", target)
	}
	return err
}

func (s Setting) parseNumber(value string) (int64, error) {
	minValue, _ := strconv.ParseInt(s.Tag.Get("min"), 10, 64)
	maxValue, noMaxErr := strconv.ParseInt(s.Tag.Get("max"), 10, 64)
	n, err := strconv.ParseInt(value, 10, 64)
	if _, clamp := s.Tag.Lookup("clamp"); clamp {
		n = max(n, minValue)
	}
	switch {
	case noMaxErr != nil && (err != nil || n < minValue):
		return 0, fmt.Errorf("%q is not an integer of at least %d", value, minValue)
	case noMaxErr == nil && (err != nil || n < minValue || n > maxValue):
		return 0, fmt.Errorf("%q is not an integer from %d to %d", value, minValue, maxValue)
	}
	return n, nil
}
