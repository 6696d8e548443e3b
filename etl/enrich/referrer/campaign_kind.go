package referrer

import "strings"

// ResolveKind returns the channel of a request from the kind of its referrer and from
// Campaign.Kind. Internal has precedence, because tags persist across a site's own links.
// Otherwise campaignKind, if set, has precedence: an ad on a search engine is Paid.
func ResolveKind(referrerKind, campaignKind string) string {
	if referrerKind == Internal || campaignKind == "" {
		return referrerKind
	}
	return campaignKind
}

// classifyClickIDs returns Paid or Email if query has a non-empty click ID of that
// channel, and otherwise "". Paid has precedence. It does not allocate.
func classifyClickIDs(query string) string {
	var kind string
	for offset := 0; ; {
		index := strings.IndexByte(query[offset:], '=')
		if index < 0 {
			return kind
		}
		keyEnd := offset + index
		offset = keyEnd + len("=")
		if !hasClickIDSuffix(query[:keyEnd]) || offset == len(query) || query[offset] == '&' {
			continue
		}
		keyStart := max(keyEnd-maxClickIDKeyBytes, 0)
		keyStart += strings.LastIndexByte(query[keyStart:keyEnd], '&') + 1
		keyKind := classifyClickIDKey(strings.TrimPrefix(query[keyStart:keyEnd], "amp;"))
		if keyKind == "" {
			continue
		}
		if strings.Contains(query[:keyStart], "#") {
			return kind
		}
		if keyKind == Paid {
			return Paid
		}
		kind = keyKind
	}
}

// clickIDSuffix ends the key of every click ID.
const clickIDSuffix = "id"

// maxClickIDKeyBytes exceeds the length of every click ID's key, including a leading "&amp;".
const maxClickIDKeyBytes = 32

// hasClickIDSuffix is a fast filter that every key of classifyClickIDKey passes, but not "id" or "item_id".
func hasClickIDSuffix(s string) bool {
	if len(s) < len("gclid") || !strings.HasSuffix(s, clickIDSuffix) {
		return false
	}
	return s[len(s)-len("_id")] != '_' || strings.HasSuffix(s, "fat_id")
}

// classifyClickIDKey omits fbclid, igshid, srsltid and ysclid, which unpaid links also have.
func classifyClickIDKey(key string) string {
	switch key {
	case "gclid", "gbraid", "wbraid", "dclid", "gad_campaignid", // Google
		"msclkid", "ttclid", "twclid", "li_fat_id", "rdt_cid", "ScCid", // Microsoft, TikTok, X, LinkedIn, Reddit, Snapchat
		"yclid", "bd_vid", "gdt_vid", "qhclickid": // Yandex, Baidu, Tencent, 360
		return Paid
	case "mc_cid", "mc_eid": // Mailchimp
		return Email
	}
	return ""
}

// classifyTags returns the channel that the values of utm_source and utm_medium imply, or "".
func classifyTags(source, medium string) string {
	if kind := classifyTagWords(strings.ToLower(medium)); kind != "" {
		return kind
	}
	source = strings.ToLower(source)
	if kind := kindBySourceName[source]; kind != "" {
		return kind
	}
	if !strings.Contains(source, ".") {
		return classifyTagWords(source)
	}
	if kind := Classify(source).Kind; kind == AI || kind == Email || kind == Paid {
		return kind
	}
	return ""
}

// classifyTagWords returns the channel of the first word of the lower-case value that implies one, or "".
func classifyTagWords(value string) string {
	if value == "mail" || value == "e-mail" || value == "e_mail" { // "direct_mail" is postal mail
		return Email
	}
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return r < 'a' || r > 'z' }) {
		switch word {
		case "organic", "non", "not": // as in "non-paid"
			return ""
		case "cpc", "ppc", "cpm", "cpv", "cpa", "ocpc", "sem", "pmax", "ad", "ads", "adwords", "googleads", "bingads",
			"display", "banner", "retargeting", "remarketing":
			return Paid
		case "email", "emails", "emailing", "newsletter", "newsletters", "edm":
			return Email
		}
		if strings.HasPrefix(word, "paid") {
			return Paid
		}
	}
	return ""
}
