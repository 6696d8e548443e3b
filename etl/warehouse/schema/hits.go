package schema

// Hits is the current hits table, which docs/storage.md describes. To add a column,
// increment Format and append the column with that AddedInFormat. The hits view has the
// columns in this order.
var Hits = &Table{Format: 3, Columns: []Column{
	{Name: "millis", Type: Int64},
	{Name: "day", Type: Date, IsDerived: true},
	{Name: "hour", Type: Int32, IsDerived: true},
	{Name: "minute", Type: Int32, IsDerived: true},
	{Name: "origin", Filter: MatchExact},
	{Name: "site", Filter: MatchLowercase},
	{Name: "method", Filter: MatchExact},
	{Name: "kind", IsDerived: true, RedefinedInFormat: 3, IsRebuildInput: true, Classification: Corrected, Filter: MatchExact},
	{Name: "status", Type: Int32, Filter: MatchStatus},
	{Name: "bytes", Type: Int64},
	{Name: "request_ms", Type: Int32, IsNullable: true},

	{Name: "client", IsDerived: true, IsRebuildInput: true, AttributeOf: Client, Filter: MatchLowercase},
	{Name: "country", IsDerived: true, AttributeOf: Client, Filter: MatchUppercase, IsLowCardinality: true},
	{Name: "region", IsDerived: true, AttributeOf: Client, Filter: MatchExact},
	{Name: "city", IsDerived: true, AttributeOf: Client, Filter: MatchExact},
	{Name: "network", IsDerived: true, RedefinedInFormat: 2, AttributeOf: Client, Filter: MatchExact},
	{Name: "visitor", Type: Int64, IsDerived: true, IsRebuildInput: true},

	{Name: "bot", IsDerived: true, RedefinedInFormat: 2, Classification: Corrected, AttributeOf: Agent, Filter: MatchExact, IsLowCardinality: true},
	{Name: "browser", IsDerived: true, RedefinedInFormat: 2, AttributeOf: Agent, Filter: MatchExact, IsLowCardinality: true, Ranking: "browsers"},
	{Name: "system", IsDerived: true, RedefinedInFormat: 2, AttributeOf: Agent, Filter: MatchExact, IsLowCardinality: true, Ranking: "systems"},
	{Name: "device", IsDerived: true, RedefinedInFormat: 2, AttributeOf: Agent, Filter: MatchExact, IsLowCardinality: true, Ranking: "devices"},

	{Name: "referrer_host", IsDerived: true, AttributeOf: Referrer, Filter: MatchLowercase},
	{Name: "referrer", AttributeOf: Referrer},
	{Name: "referrer_kind", IsDerived: true, RedefinedInFormat: 2, IsRebuildInput: true, Classification: Corrected, Filter: MatchExact},

	{Name: "path", IsDerived: true, AttributeOf: Target, Filter: MatchExact},
	{Name: "utm_source", IsDerived: true, AttributeOf: Target, Filter: MatchExact},
	{Name: "utm_medium", IsDerived: true, AttributeOf: Target, Filter: MatchExact},
	{Name: "utm_campaign", IsDerived: true, AttributeOf: Target, Filter: MatchExact},
	{Name: "utm_term", IsDerived: true, AttributeOf: Target},
	{Name: "utm_content", IsDerived: true, AttributeOf: Target},
	{Name: "target", AttributeOf: Target},

	{Name: "logged_offset", Type: Int32},
	{Name: "peer"},
	{Name: "forwarded"},
	{Name: "protocol"},
	{Name: "agent", AttributeOf: Agent},
	{Name: "upstream_ms", Type: Int32, IsNullable: true},

	{Name: "bot_category", IsDerived: true, AddedInFormat: 2, Classification: Corrected, AttributeOf: Agent, Filter: MatchLowercase},

	{Name: "fetch_dest", AddedInFormat: 3},
	{Name: "purpose", AddedInFormat: 3},
	{Name: "content_type", AddedInFormat: 3},
	{Name: "kind_source", IsDerived: true, AddedInFormat: 3},
	{Name: "asset_type", IsDerived: true, AddedInFormat: 3, AttributeOf: Target},
	{Name: "proxy", IsDerived: true, AddedInFormat: 3, AttributeOf: Client, Filter: MatchExact},

	{Name: "page_rule", IsDerived: true, AddedInFormat: 3, Classification: Assigned},
	{Name: "bot_reason", IsDerived: true, AddedInFormat: 3, Classification: Assigned, AttributeOf: Agent, Filter: MatchExact},
	{Name: "is_referrer_inferred", Type: Int32, IsDerived: true, AddedInFormat: 3, IsRebuildInput: true, Classification: Assigned},
	{Name: "visit_edge", Type: Int32, IsDerived: true, AddedInFormat: 3, Classification: Assigned},
	{Name: "visit_ms", Type: Int32, IsDerived: true, AddedInFormat: 3, Classification: Assigned},
}}
