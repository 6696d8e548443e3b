package alert

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"
	"time"

	"weir/analytics"
)

// DefaultTemplate posts the whole event.
const DefaultTemplate = "{{json .}}"

// Template renders the request body for an event. If the body is JSON, the output of
// every action is escaped, so log text cannot inject JSON structure.
type Template struct {
	parsed *template.Template
	isJSON bool
}

var jsonStart = regexp.MustCompile(`^[\s\[]*\{`)

// ParseTemplate parses source as a text/template, and validates it on every kind of event.
func ParseTemplate(source string) (*Template, error) {
	t := new(Template)
	var err error
	t.parsed, err = template.New("webhook").Funcs(template.FuncMap{"json": encodeJSON, "escape": t.escapeValue}).Parse(source)
	if err != nil {
		return nil, err
	}
	for _, defined := range t.parsed.Templates() {
		escapeActions(defined.Root)
	}
	hasOutput := false
	for _, event := range newSampleEvents() {
		body, err := t.execute(event)
		if err != nil {
			return nil, err
		}
		t.isJSON = t.isJSON || jsonStart.Match(body)
		hasOutput = hasOutput || len(body) > 0
	}
	if !hasOutput {
		return nil, errors.New("the template prints nothing for any event")
	}
	for _, event := range newSampleEvents() {
		if _, err := t.render(event); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// newSampleEvents returns each kind of event, with both full and empty lists.
func newSampleEvents() (events []Event) {
	now := time.Now()
	for _, rows := range [][]Row{slices.Repeat([]Row{{`/a "path"`, 1}}, maxListedRows), nil} {
		events = append(events,
			Event{Kind: Digest, Day: "2025-03-10", Totals: analytics.Totals{Hits: 1}, Sites: rows, Pages: rows, Failures: rows},
			Event{Kind: Errors, State: Firing, Since: now, Window: Window{5, 100, 10, 0.1}, Failures: rows})
	}
	events = append(events, Event{Kind: Errors, State: Recovered}, Event{Kind: Silence, State: Firing}, Event{Kind: Silence, State: Recovered})
	for i, e := range events {
		e.ID, e.Host, e.Time = "sample", "sample", now
		events[i] = e.withText()
	}
	return events
}

func (t *Template) execute(e Event) ([]byte, error) {
	var body bytes.Buffer
	err := t.parsed.Execute(&body, e)
	return bytes.TrimSpace(body.Bytes()), err
}

// render returns the body for e, which is empty if the template skips e.
func (t *Template) render(e Event) ([]byte, error) {
	body, err := t.execute(e)
	if err == nil && t.isJSON && len(body) > 0 {
		if err := json.Unmarshal(body, new(any)); err != nil {
			return nil, fmt.Errorf(`the template produces no valid JSON for an event of kind %s (%w): write text as "{{.Text}}" or {{json .Text}}`, e.Kind, err)
		}
	}
	return body, err
}

func (t *Template) contentType() string {
	if t.isJSON {
		return "application/json"
	}
	return "text/plain; charset=utf-8"
}

// encodedJSON is JSON text, which escapeValue does not escape again.
type encodedJSON string

func encodeJSON(value any) (encodedJSON, error) {
	text, err := json.Marshal(value)
	return encodedJSON(text), err
}

// escapeValue formats value, and in a JSON template escapes it for use inside a string literal.
func (t *Template) escapeValue(value any) string {
	if _, isEncoded := value.(encodedJSON); isEncoded || !t.isJSON {
		return fmt.Sprint(value)
	}
	quoted, _ := encodeJSON(fmt.Sprint(value)) // a string always marshals
	return strings.TrimSuffix(string(quoted[1:]), `"`)
}

// escapeActions appends the escape function to the pipeline of every action in list that prints.
func escapeActions(list *parse.ListNode) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		var branch parse.BranchNode
		switch node := node.(type) {
		case *parse.ActionNode:
			if len(node.Pipe.Decl) == 0 {
				node.Pipe.Cmds = append(node.Pipe.Cmds, &parse.CommandNode{NodeType: parse.NodeCommand, Args: []parse.Node{parse.NewIdentifier("escape")}})
			}
		case *parse.IfNode:
			branch = node.BranchNode
		case *parse.RangeNode:
			branch = node.BranchNode
		case *parse.WithNode:
			branch = node.BranchNode
		}
		escapeActions(branch.List)
		escapeActions(branch.ElseList)
	}
}
