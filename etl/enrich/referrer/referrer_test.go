package referrer

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

var expectedSources = map[string]Source{
	"":  {"", Direct},
	"-": {"", Direct},

	"HTTPS://User:p@ss@WWW.Example.COM.:8443/a?b#c": {"example.com", Other},
	"https://example.com?u=me@google.com":           {"example.com", Other},
	`https://example.com\@google.com/`:              {"example.com", Other},
	"https://google.com@example.com/":               {"example.com", Other},
	"example.com/a?u=http://google.com/":            {"example.com", Other},
	"//example.com:80":                              {"example.com", Other},
	"http://localhost:3000/":                        {"localhost", Other},
	"http://www.com/":                               {"www.com", Other},
	"http://192.0.2.1:8080/%zz":                     {"192.0.2.1", Other},
	"http://[2001:DB8::1]:8080/":                    {"2001:db8::1", Other},
	"https://Пример.рф/":                            {"пример.рф", Other},

	"javascript:probe()":                 {"", Other},
	"about:blank":                        {"", Other},
	"file:///home/a/b.html":              {"", Other},
	"/relative/path":                     {"", Other},
	"blockedReferrer":                    {"", Other},
	"http://<script>/":                   {"", Other},
	"http://a..b/":                       {"", Other},
	"http://-1.example/":                 {"", Other},
	"http://\xff.example/":               {"", Other},
	"http://a\u202e.example/":            {"", Other},
	"http://[nonsense]/":                 {"", Other},
	"http://" + strings.Repeat("a", 254): {"", Other},

	"https://www.google.com/":                {"google.com", Search},
	"https://www.google.co.uk/url?q=a":       {"google.co.uk", Search},
	"http://images.google.com.br/imgres":     {"images.google.com.br", Search},
	"www.google.de":                          {"google.de", Search},
	"https://cn.bing.com/":                   {"cn.bing.com", Search},
	"https://m.baidu.com/s?wd=a":             {"m.baidu.com", Search},
	"https://www.so.com/":                    {"so.com", Search},
	"https://yandex.com.tr/":                 {"yandex.com.tr", Search},
	"https://m.search.naver.com/":            {"m.search.naver.com", Search},
	"https://r.search.yahoo.com/":            {"r.search.yahoo.com", Search},
	"https://search.yahoo.co.jp/":            {"search.yahoo.co.jp", Search},
	"https://mail.google.com/":               {"mail.google.com", Email},
	"https://docs.google.com/":               {"docs.google.com", Other},
	"https://www.google.com/maps/place":      {"google.com", Other},
	"https://mail.yandex.ru/":                {"mail.yandex.ru", Email},
	"https://mail.yahoo.com/":                {"mail.yahoo.com", Email},
	"https://pan.baidu.com/":                 {"pan.baidu.com", Other},
	"https://google.com.example.org/":        {"google.com.example.org", Other},
	"https://notgoogle.com/":                 {"notgoogle.com", Other},
	"https://t.co/abc":                       {"t.co", Social},
	"https://lm.facebook.com/l.php":          {"lm.facebook.com", Social},
	"https://tieba.baidu.com/p/1":            {"tieba.baidu.com", Social},
	"https://www.pinterest.co.uk/":           {"pinterest.co.uk", Social},
	"https://netflix.com/":                   {"netflix.com", Other},
	"android-app://com.google.android.gm/":   {"mail.google.com", Email},
	"android-app://com.Slack/":               {"slack.com", Social},
	"android-app://org.example.reader/https": {"org.example.reader", Other},

	"https://chatgpt.com/":               {"chatgpt.com", AI},
	"https://www.perplexity.ai/search/a": {"perplexity.ai", AI},
	"https://gemini.google.com/":         {"gemini.google.com", AI},
	"https://chat.baidu.com/":            {"chat.baidu.com", AI},
	"https://www.bing.com/chat?q=a":      {"bing.com", AI},
	"android-app://com.openai.chatgpt/":  {"chatgpt.com", AI},
	"https://community.openai.com/":      {"community.openai.com", Other},
	"https://chatgpt.com.example.org/":   {"chatgpt.com.example.org", Other},

	"https://outlook.office.com/":      {"outlook.office.com", Email},
	"https://wx.mail.qq.com/":          {"wx.mail.qq.com", Email},
	"https://webmail.example.org/":     {"webmail.example.org", Email},
	"https://mail.example.co.uk/":      {"mail.example.co.uk", Email},
	"https://www.google.com/mail/u/0/": {"google.com", Email},
	"android-app://com.fsck.k9/":       {"com.fsck.k9", Email},
	"https://mail.python.org/":         {"mail.python.org", Other},
	"https://mail.ru/":                 {"mail.ru", Other},
	"https://mail.co.uk/":              {"mail.co.uk", Other},
	"https://go.mail.ru/":              {"go.mail.ru", Search},

	"https://googleads.g.doubleclick.net/": {"googleads.g.doubleclick.net", Paid},
	"https://www.google.de/aclk?sa=l":      {"google.de", Paid},

	"android-app://com.google.android.googlequicksearchbox/https/www.google.com": {"google.com", Search},
}

func TestClassifyReturnsHostAndKind(t *testing.T) {
	for url, expected := range expectedSources {
		if got := Classify(url); got != expected {
			t.Errorf("%q: got %+v, expected %+v", url, got, expected)
		}
	}
}

var expectedCampaigns = map[string]Campaign{
	"":                     {},
	"a=b&not_utm_source=c": {},
	"next=/a?utm_source=b": {},
	"?utm_source=a&x=y&utm_medium=b&utm_campaign=c&utm_term=d&utm_content=e#f": {"a", "b", "c", "d", "e", ""},

	"UTM_Source=News&amp;utm_medium=email":        {Source: "News", Medium: "email", Kind: Email},
	"utm_source=&utm_source=a&utm_source=b":       {Source: "a"},
	"utm_campaign=+new+%E6%96%B0%20a%26b":         {Name: "new 新 a&b"},
	"utm_campaign=50%+off":                        {Name: "50% off"},
	"utm_campaign=%D0%C2%C6%B7":                   {Name: "%D0%C2%C6%B7"},
	"utm_term=a%0Ab%00%1B%E2%80%AEc":              {Term: "a bc"},
	"utm_term=" + strings.Repeat("%E6%96%B0", 99): {Term: strings.Repeat("新", maxValueBytes/3)},
}

func TestParseCampaignDecodesUTMParameters(t *testing.T) {
	for query, expected := range expectedCampaigns {
		if got := ParseCampaign(query); got != expected {
			t.Errorf("%q: got %+v, expected %+v", query, got, expected)
		}
	}
}

func TestParseCampaignInfersKind(t *testing.T) {
	for expected, queries := range map[string][]string{
		Paid: {
			"gclid=a", "?gbraid=a", "li_fat_id=a", "a=b&amp;gad_campaignid=1", "id=1&uid=2&msclkid=a", "a=b&amp;bd_vid=1", "gclid=&wbraid=a", "mc_cid=a&ttclid=b",
			"utm_medium=CPC", "Utm_Medium=paid-social", "utm_medium=paidsearch", "utm_medium=social_paid", "utm_source=facebook_ads",
			"utm_medium=email&gclid=a", "utm_source=chatgpt.com&utm_medium=cpc", "utm_source=newsletter&utm_medium=banner",
		},
		Email: {
			"utm_medium=email", "utm_medium=E-Mail", "utm_source=weekly+newsletter", "utm_source=Mailchimp",
			"utm_source=hs_email&utm_medium=referral", "mc_cid=a", "mc_eid=a&utm_campaign=b",
		},
		AI: {"utm_source=chatgpt.com", "utm_source=Perplexity&utm_medium=referral", "utm_source=https%3A%2F%2Fclaude.ai%2F"},
		"": {
			"", "id=", "fbclid=a", "srsltid=a", "gclid=", "gclid=&a=b", "notgclid=a", "next=/a?gclid=b", "id=gclid=a", "a=b#c&gclid=d",
			"utm_medium=unpaid", "utm_medium=non-paid", "utm_medium=direct_mail", "utm_medium=download", "utm_medium=social",
			"utm_source=google.com", "utm_source=ad.example", "utm_campaign=email", "medium=cpc",
		},
	} {
		for _, query := range queries {
			if got := ParseCampaign(query).Kind; got != expected {
				t.Errorf("%q: got %q, expected %q", query, got, expected)
			}
		}
	}
}

func TestParseCampaignDoesNotAllocateWithoutUTMParameters(t *testing.T) {
	for _, query := range []string{"", "page=2&sort=price", "item_id=7&sid=a", "gclid=a"} {
		if got := testing.AllocsPerRun(10, func() { ParseCampaign(query) }); got != 0 {
			t.Errorf("%q: got %v allocations, expected 0", query, got)
		}
	}
}

func TestResolveKindAppliesPrecedence(t *testing.T) {
	for _, c := range []struct{ referrerKind, campaignKind, expected string }{
		{Internal, Paid, Internal},
		{Search, Paid, Paid},
		{Direct, AI, AI},
		{Email, Paid, Paid},
		{Social, "", Social},
		{Direct, "", Direct},
	} {
		if got := ResolveKind(c.referrerKind, c.campaignKind); got != c.expected {
			t.Errorf("%q, %q: got %q, expected %q", c.referrerKind, c.campaignKind, got, c.expected)
		}
	}
}

func FuzzResultsAreSafeText(f *testing.F) {
	for url := range expectedSources {
		f.Add(url)
	}
	for query := range expectedCampaigns {
		f.Add(query)
	}
	f.Fuzz(func(t *testing.T, input string) {
		host, c := Classify(input).Host, ParseCampaign(input)
		if strings.ContainsAny(host, `<>"'/@ `) {
			t.Errorf("host %q contains an unsafe character", host)
		}
		for _, s := range []string{host, c.Source, c.Medium, c.Name, c.Term, c.Content} {
			if len(s) > 2*maxHostLength || !utf8.ValidString(s) || strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) }) {
				t.Errorf("unsafe text %q", s)
			}
		}
	})
}

func BenchmarkClassify(b *testing.B) {
	for name, url := range map[string]string{"search": "https://www.google.com/", "other": "https://www.example.com/products/oak-desk"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Classify(url)
			}
		})
	}
}

func BenchmarkParseCampaign(b *testing.B) {
	for name, query := range map[string]string{
		"none":  "page=2&sort=price",
		"ids":   "id=7&category_id=12&sort=price",
		"long":  "q=" + strings.Repeat("oak+desk+", 20) + "&page=2&sort=price",
		"three": "utm_source=news&utm_medium=email&utm_campaign=new%20season",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				ParseCampaign(query)
			}
		})
	}
}
