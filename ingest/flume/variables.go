package flume

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"weir/ingest"
)

const (
	// A value that exceeds either limit is assumed to have a self-referencing variable.
	maxReplacements = 100
	maxValueBytes   = 1 << 20

	filterTimeout = 30 * time.Second

	// envResolver, as the value of -DpropertiesImplementation, makes ${NAME} an environment variable.
	envResolver = "org.apache.flume.node.EnvVarResolverProperties"
)

var (
	// variablePattern matches an innermost variable reference, with the $ that may escape it.
	variablePattern = regexp.MustCompile(`\$?\$\{([^{}]*)\}`)
	// filterReferencePattern matches a reference to a config filter, such as f1['KEY'].
	filterReferencePattern = regexp.MustCompile(`^(\w+)\[['"]?(.*?)['"]?\]$`)
	bareNamePattern        = regexp.MustCompile(`^\w+$`)

	errUnset = errors.New("is not set")
	// errNoVariable means that a reference is literal text, such as ${name} in a replacement string.
	errNoVariable = errors.New("no variable")
)

// braceEscaper hides the braces of literal text from variablePattern until expansion is complete.
var (
	braceEscaper   = strings.NewReplacer("{", "\uFDD0", "}", "\uFDD1")
	braceUnescaper = strings.NewReplacer("\uFDD0", "{", "\uFDD1", "}")
)

// expandVariables returns the value of key with its variables expanded.
func (p *planner) expandVariables(key string) string {
	e := p.file.entries[key]
	expanded := e.value
	for range maxReplacements {
		match := variablePattern.FindStringSubmatchIndex(expanded)
		if match == nil {
			return ingest.TrimValue(braceUnescaper.Replace(expanded))
		}
		reference := expanded[match[0]:match[1]]
		name, fallback, hasFallback := strings.Cut(braceUnescaper.Replace(expanded[match[2]:match[3]]), ":-")
		value, err := braceEscaper.Replace(reference[1:]), error(nil)
		if !strings.HasPrefix(reference, "$$") {
			value, err = p.resolveVariable(name)
		}
		switch {
		case err == nil:
		case hasFallback:
			if errors.Is(err, errNoVariable) && bareNamePattern.MatchString(name) {
				p.findings.addWarning(e.location, "%s: as in Flume, ${%s:-...} is always its default; write ${env:%[2]s:-...} for the variable, or $${%[2]s:-...} to leave it to a shell", key, name)
			}
			value = braceEscaper.Replace(fallback)
		case errors.Is(err, errNoVariable):
			if bareNamePattern.MatchString(name) && !strings.HasSuffix(key, ".command") && !p.isGroupName(key, name) {
				p.findings.addWarning(e.location, "%s: %s is not expanded; for the variable, write ${env:%s} or pass -DpropertiesImplementation=%s", key, reference, name, envResolver)
			}
			value = braceEscaper.Replace(reference)
		case errors.Is(err, errUnset) && p.options.Starting && bareNamePattern.MatchString(name):
			p.findings.addWarning(e.location, "%s: %s %v, so as in Flume it expands to an empty string", key, reference, err)
		case errors.Is(err, errUnset) && !p.options.Starting:
			// The variable may be set in the environment in which the agent will run.
			p.findings.addWarning(e.location, "%s is not checked, since %s %v here", key, reference, err)
			p.unchecked[key], value = true, braceEscaper.Replace(reference)
		default:
			p.findings.addError(e.location, "%s: %s %v", key, reference, err)
			p.unchecked[key], value = true, braceEscaper.Replace(reference)
		}
		expanded = expanded[:match[0]] + value + expanded[match[1]:]
		if len(expanded) > maxValueBytes {
			break
		}
	}
	p.findings.addError(e.location, "%s: its variables have a circular reference", key)
	p.unchecked[key] = true
	return e.value
}

// isGroupName reports whether a pattern of the component that owns key has a group called name.
func (p *planner) isGroupName(key, name string) bool {
	prefix := key[:strings.LastIndexByte(key, '.')+1]
	return strings.Contains(p.file.entries[prefix+"regex"].value+p.file.entries[prefix+"searchPattern"].value, "(?<"+name+">")
}

// resolveVariable returns the value of the variable name. Only the value of another property
// is expanded further.
func (p *planner) resolveVariable(name string) (value string, err error) {
	isSet := true
	switch kind, variableName, _ := strings.Cut(name, ":"); {
	case kind == "env":
		value, isSet = os.LookupEnv(variableName)
	case kind == "sys":
		value, isSet = p.options.SystemProperties[variableName]
	case kind == "java" || kind == "date":
		return "", errors.New("is specific to Java: use ${env:NAME}, or in a path an escape such as %Y")
	case filterReferencePattern.MatchString(name):
		match := filterReferencePattern.FindStringSubmatch(name)
		value, err = p.queryConfigFilter(match[1], match[2])
	case p.file.entries[name].value != "":
		p.used[name] = true
		return p.file.entries[name].value, nil
	case p.options.SystemProperties["propertiesImplementation"] == envResolver && bareNamePattern.MatchString(name):
		value, isSet = os.LookupEnv(name)
	default:
		return "", errNoVariable
	}
	if !isSet {
		return "", errUnset
	}
	return braceEscaper.Replace(value), err
}

// queryConfigFilter returns the value of key from the agent's config filter called name.
func (p *planner) queryConfigFilter(name, key string) (string, error) {
	prefix := p.agent + ".configfilters"
	if !slices.Contains(strings.Fields(p.file.entries[prefix].value), name) {
		return "", errNoVariable
	}
	getSetting := func(key string) string { return p.file.entries[prefix+"."+name+"."+key].value }
	switch kind := strings.ToLower(getSetting("type")); {
	case kind == "env" || strings.HasSuffix(kind, "environmentvariableconfigfilter"):
		if value, ok := os.LookupEnv(key); ok {
			return value, nil
		}
		return "", errUnset
	case kind != "external" && !strings.HasSuffix(kind, "externalprocessconfigfilter"):
		return "", fmt.Errorf("needs a config filter of the type %q, and weir has env and external", kind)
	case !p.options.Starting:
		return "", errUnset
	}
	ctx, cancel := context.WithTimeout(context.Background(), filterTimeout)
	defer cancel()
	command := strings.Fields(cmp.Or(getSetting("command"), "false"))
	output, err := exec.CommandContext(ctx, command[0], append(command[1:], key)...).Output()
	if err != nil {
		return "", fmt.Errorf("could not be resolved by %s: %w", command[0], err)
	}
	firstLine, _, _ := strings.Cut(string(output), "\n")
	return strings.TrimSuffix(firstLine, "\r"), nil
}
