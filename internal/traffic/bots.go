package traffic

import (
	"net/http"
	"net/netip"
	"time"
)

type bot struct {
	agent   string
	network netip.Prefix
	path    string // the only path that the bot requests; if empty, it crawls the catalog
	kind    Kind   // the kind of path
}

func newBot(network, path, agent string) *bot {
	return &bot{agent, netip.MustParsePrefix(network), path, Page}
}

func (b *bot) withKind(kind Kind) *bot {
	b.kind = kind
	return b
}

var bots = newWeightedTable([]weightedValue[*bot]{
	{20, newBot("66.249.66.0/24", "", "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)")},
	{10, newBot("157.55.39.0/24", "", "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)")},
	{7, newBot("220.181.108.0/24", "", "Mozilla/5.0 (compatible; Baiduspider/2.0; +http://www.baidu.com/search/spider.html)")},
	{3, newBot("5.255.231.0/24", "", "Mozilla/5.0 (compatible; YandexBot/3.0; +http://yandex.com/bots)")},
	{9, newBot("20.171.207.0/24", "", "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; GPTBot/1.2; +https://openai.com/gptbot)")},
	{6, newBot("216.73.216.0/24", "", "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; ClaudeBot/1.0; +claudebot@anthropic.com)")},
	{5, newBot("47.128.0.0/18", "", "Mozilla/5.0 (Linux; Android 5.0) "+blinkEngine+"Mobile Safari/537.36 (compatible; Bytespider; spider-feedback@bytedance.com)")},
	{6, newBot("54.36.148.0/23", "", "Mozilla/5.0 (compatible; AhrefsBot/7.0; +http://ahrefs.com/robot/)")},
	{4, newBot("185.191.171.0/26", "", "Mozilla/5.0 (compatible; SemrushBot/7~bl; +http://www.semrush.com/bot.html)")},
	{3, newBot("173.252.107.0/24", "", "facebookexternalhit/1.1 (+http://www.facebook.com/externalhit_uatext.php)")},
	{3, newBot("3.80.0.0/16", "", "python-requests/2.32.3")},
	{3, newBot("159.89.0.0/16", "/", "curl/8.5.0")},
	{2, newBot("167.99.0.0/16", "/", "")},
	{8, newBot("216.144.248.16/29", "/", "Mozilla/5.0+(compatible; UptimeRobot/2.0; http://www.uptimerobot.com/)")},
	{4, newBot("8.29.198.24/30", "/blog/feed.xml", "Feedly/1.0 (+http://www.feedly.com/fetcher.html; 212 subscribers)").withKind(Feed)},
	{3, newBot("65.108.0.0/24", "/feed", "FreshRSS/1.24.3 (Linux; https://freshrss.org)").withKind(Feed)},
	{4, newBot("34.64.0.0/24", "/api/v1/products", "Go-http-client/1.1").withKind(API)},
	{2, newBot("23.98.142.176/28", "/pricing", "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko); compatible; ChatGPT-User/1.0; +https://openai.com/bot")},
	{1, newBot("207.241.224.0/24", "", "Mozilla/5.0 (compatible; archive.org_bot +http://archive.org/details/archive.org_bot)")},
})

func (v *visit) assignNamedBot(address, agent string) {
	v.hitTemplate.Client, v.hitTemplate.Agent = address, agent
	v.hitTemplate.ClientType, v.hitTemplate.Bot = NamedBot, true
}

func (v *visit) planCrawlerVisit() {
	b := pickUniform(v.rng, bots)
	v.assignNamedBot(pickAddressInNetwork(v.rng, b.network), b.agent)
	if b.path != "" {
		v.planGet(b.kind, b.path, "", v.sampleAppResponse(resource{b.path, 12_000, 30}))
		return
	}
	if v.sampleBool(0.15) {
		v.planGet(Asset, "/robots.txt", "", response{http.StatusOK, 214, 0})
	}
	for continues := true; continues; continues = v.sampleBool(0.7) {
		// Crawlers pick pages uniformly, regardless of popularity.
		if page := &v.catalog.pages[v.rng.IntN(pageCount)]; v.sampleBool(0.95) {
			v.planGet(Page, page.path, "", v.sampleAppResponse(page.resource))
		} else {
			v.planGet(Page, page.path+"/reviews", "", v.sampleNotFoundResponse())
		}
		v.advanceClock(10 * time.Second)
	}
}
