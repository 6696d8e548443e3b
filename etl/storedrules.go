package etl

import (
	"encoding/json"
	"fmt"

	"weir/etl/warehouse"
)

// rulesMetadataKey stores the RuleSettings of the latest hits, as JSON. Commands take their
// rules from options, and use it to warn when those differ.
const rulesMetadataKey = "rules"

func (s RuleSettings) String() string {
	text, _ := json.Marshal(s) // Strings and a bool always marshal.
	return string(text)
}

// GetStoredRules returns the settings with which the latest hits of snapshot were derived.
func GetStoredRules(snapshot *warehouse.Snapshot) (s RuleSettings) {
	_ = json.Unmarshal([]byte(snapshot.Metadata[rulesMetadataKey]), &s) // A missing entry means no rules.
	return s
}

// IsZero reports whether no rule is set.
func (s RuleSettings) IsZero() bool { return s.String() == "{}" }

// buildMetadata returns the metadata that a commit of hits derived under r must add to base,
// if any.
func (r *Rules) buildMetadata(base *warehouse.Snapshot) map[string]string {
	if r.settings.String() == GetStoredRules(base).String() {
		return nil
	}
	return map[string]string{rulesMetadataKey: r.settings.String()}
}

// DescribeChange returns a warning if the stored hits were derived under other rules, and
// otherwise "".
func (r *Rules) DescribeChange(snapshot *warehouse.Snapshot) string {
	if snapshot.Lines.Counted == 0 || r.buildMetadata(snapshot) == nil {
		return ""
	}
	return fmt.Sprintf("the rules were %s and are now %s: keep them in the config file, and use weir rebuild to apply a change to stored hits",
		GetStoredRules(snapshot), r.settings)
}
