package flume

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"weir/ingest"
)

// planner reads one agent's keys, and tracks which of them are used.
type planner struct {
	file     *File
	agent    string
	options  Options
	findings Findings

	values    map[string]string // by key, with variables expanded
	unchecked map[string]bool   // keys whose variables could not be expanded
	used      map[string]bool
	knownKeys []string // keys that the components accept, whether or not they are set
}

func newPlanner(f *File, agent string, o Options) *planner {
	p := &planner{file: f, agent: agent, options: o, values: map[string]string{}, unchecked: map[string]bool{}, used: map[string]bool{}}
	for _, key := range f.listKeys(agent + ".") {
		p.values[key] = p.expandVariables(key)
	}
	return p
}

// scope is the keys of one component.
type scope struct {
	*planner
	prefix   string // including the trailing dot
	label    string
	location SourceLocation // for findings that have no line of their own
}

func (s scope) newChildScope(key, label string, location SourceLocation) scope {
	child := scope{s.planner, s.prefix + key + ".", label, location}
	if e, ok := s.file.entries[child.prefix+"type"]; ok {
		child.location = e.location
	}
	return child
}

func (s scope) name() string {
	path := strings.Split(s.prefix, ".")
	return path[len(path)-2]
}

func (s scope) get(key string) string {
	s.used[s.prefix+key] = true
	s.knownKeys = append(s.knownKeys, s.prefix+key)
	return s.values[s.prefix+key]
}

// markUsed marks every key that starts with key as used.
func (s scope) markUsed(key string) {
	for _, key := range s.file.listKeys(s.prefix + key) {
		s.used[key] = true
	}
}

// getNameList returns the distinct names in the value of key, and the key's location.
func (s scope) getNameList(key string) (names []string, location SourceLocation) {
	location = s.file.entries[s.prefix+key].location
	for name := range strings.FieldsSeq(s.get(key)) {
		switch {
		case strings.Contains(name, ","):
			s.findings.addError(location, "%s%s: separate the names with spaces, not commas", s.prefix, key)
		case strings.Contains(name, `"`):
			s.findings.addError(location, "%s%s: remove the quotes, since they would be part of a name", s.prefix, key)
		case !slices.Contains(names, name):
			names = append(names, name)
		}
	}
	return names, location
}

// getMemberScopes returns a scope for each name in listKey that has properties.
func (s scope) getMemberScopes(listKey string, kind Kind) (scopes []scope) {
	names, location := s.getNameList(listKey)
	for _, name := range names {
		member := s.newChildScope(listKey+"."+name, string(kind)+" "+name, location)
		if len(s.file.listKeys(member.prefix)) > 0 {
			scopes = append(scopes, member)
			continue
		}
		s.knownKeys = append(s.knownKeys, member.prefix+"type")
		s.findings.addWarning(location, "%s is listed but has no settings, so it is ignored", member.label)
	}
	return scopes
}

// addKeyError reports an error at the line of key, or at the component's if key is not set.
func (s scope) addKeyError(key, format string, args ...any) {
	finding := Finding{Location: s.location, Message: fmt.Sprintf(format, args...)}
	if e, isSet := s.file.entries[s.prefix+key]; isSet {
		finding.Location = e.location
	} else {
		finding.missingKey = s.prefix + key
	}
	if !s.unchecked[s.prefix+key] {
		s.findings = append(s.findings, finding)
	}
}

// decodeTyped decodes the settings of the type that s selects. They are nil if the type is invalid.
func decodeTyped[S any](s scope, kind Kind, defaultType string) componentPlan[S] {
	decoded, name := componentPlan[S]{name: s.name(), location: s.location}, s.get("type")
	if name == "" {
		name = defaultType
	}
	t, err := findType(s.options.Types, kind, name)
	if err != nil {
		s.addKeyError("type", "%s %v", s.label, err)
		s.markUsed("")
		return decoded
	}
	settings := t.New()
	s.decode(settings)
	decoded.settings = settings.(S)
	return decoded
}

func (s scope) decode(settings any) {
	declared, p := ingest.DescribeSettings(settings), ingest.Properties{}
	for _, setting := range declared {
		if !strings.HasSuffix(setting.Key, ".") {
			s.knownKeys = append(s.knownKeys, s.prefix+setting.Key)
		}
	}
	for _, fullKey := range s.file.listKeys(s.prefix) {
		key, value := strings.TrimPrefix(fullKey, s.prefix), s.values[fullKey]
		i := slices.IndexFunc(declared, func(setting ingest.Setting) bool { return setting.MatchesKey(key) })
		if i < 0 || value == "" {
			continue
		}
		p[key] = value
		s.used[fullKey] = true
		if isBool := declared[i].Type.Kind() == reflect.Bool; isBool && !s.unchecked[fullKey] && !strings.EqualFold(value, "true") && !strings.EqualFold(value, "false") {
			s.findings.addWarning(s.file.entries[fullKey].location, "%s: %q is treated as false; write true or false", fullKey, value)
		}
	}
	err := p.Decode(settings)
	for _, decodeErr := range flattenErrors(err) {
		key, message := s.formatError(decodeErr)
		s.addKeyError(key, "%s", message)
	}
	if warner, ok := settings.(ingest.Warner); ok && err == nil {
		for _, warning := range warner.Warnings() {
			key, message := s.formatError(warning)
			s.findings.addWarning(s.getKeyLocation(key), "%s", message)
		}
	}
}

func (s scope) formatError(err error) (key, message string) {
	if settingErr, ok := errors.AsType[*ingest.SettingError](err); ok {
		return settingErr.Key, s.prefix + settingErr.Error()
	}
	return "type", s.label + ": " + err.Error()
}

func (s scope) getKeyLocation(key string) SourceLocation {
	if e, isSet := s.file.entries[s.prefix+key]; isSet {
		return e.location
	}
	return s.location
}

// flattenErrors returns the leaves of a tree of errors.Join results.
func flattenErrors(err error) (flattened []error) {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok && err != nil {
		return []error{err}
	} else if ok {
		for _, err := range joined.Unwrap() {
			flattened = append(flattened, flattenErrors(err)...)
		}
	}
	return flattened
}
