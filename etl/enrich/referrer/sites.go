package referrer

import "strings"

// searchHosts are the search engines other than Google, Yandex and Yahoo, whose
// per-country domains isSearchEngine matches by pattern.
var searchHosts = newStringSet(`
	bing.com duckduckgo.com duck.com ecosia.org qwant.com startpage.com kagi.com mojeek.com
	search.brave.com search.aol.com search.aol.co.uk ask.com dogpile.com info.com lycos.com
	metacrawler.com webcrawler.com swisscows.com metager.de metager.org presearch.com yep.com
	search.lilo.org oceanhero.today search.marginalia.nu marginalia-search.com searx.be yahoo.com yahoo.co.jp
	suche.web.de suche.gmx.net suche.t-online.de search.seznam.cz seznam.cz petalsearch.com coccoc.com
	baidu.com sogou.com weixin.sogou.com soso.com so.com haosou.com so.360.cn sm.cn m.sm.cn yz.m.sm.cn quark.sm.cn
	so.toutiao.com chinaso.com
	ya.ru go.mail.ru nova.rambler.ru
	search.naver.com search.daum.net search.zum.com search.nate.com
	search.goo.ne.jp websearch.rakuten.co.jp search.smt.docomo.ne.jp
`)

// searchSubdomains are the subdomains of an engine that also count as search, besides two-letter ones.
var searchSubdomains = newStringSet(`m wap www1 www2 www3 www4 so search image images encrypted scholar cse ipv4 ipv6 html lite safe start noai global`)

// kindByEngineService is keyed by the first path segment of a service other than search, as in google.com/maps.
var kindByEngineService = indexKindsByWord(map[string]string{
	Other: `maps calendar reader analytics adsense webmasters recaptcha forms sheets docs travel`,
	AI:    `chat copilotsearch`,
	Email: `mail`,
	Paid:  `aclk aclick pagead`,
})

// kindByDomain applies to each domain and all its subdomains. The longest domain has precedence.
var kindByDomain = indexKindsByWord(map[string]string{Social: socialDomains, AI: aiDomains, Email: emailDomains, Paid: adDomains})

// kindBySourceName holds the values of utm_source that name a product instead of its host.
var kindBySourceName = indexKindsByWord(map[string]string{
	AI:    `chatgpt openai perplexity claude gemini copilot deepseek kimi doubao grok qwen yuanbao`,
	Email: `mailchimp klaviyo sendgrid brevo sendinblue mailerlite mailpoet convertkit activecampaign omnisend gmail`,
})

// aiDomains lists only the assistant's subdomain where a vendor's domain also serves documentation or forums.
const aiDomains = `
	chatgpt.com chat.openai.com perplexity.ai perplexity.com claude.ai
	gemini.google.com bard.google.com notebooklm.google.com aistudio.google.com
	copilot.microsoft.com copilot.com copilot.cloud.microsoft m365.cloud.microsoft edgeservices.bing.com
	grok.com meta.ai chat.mistral.ai poe.com you.com phind.com pi.ai duck.ai genspark.ai felo.ai manus.im
	chat.deepseek.com kimi.com kimi.ai kimi.moonshot.cn doubao.com yuanbao.tencent.com chat.qwen.ai qianwen.com
	tongyi.com tongyi.aliyun.com yiyan.baidu.com chat.baidu.com chatglm.cn chat.z.ai metaso.cn xinghuo.xfyun.cn
	alice.yandex.ru giga.chat wrtn.ai
`

// emailDomains are the webmail hosts that isWebmailHost does not match by pattern, and newsletters' link redirectors.
const emailDomains = `
	mail.google.com inbox.google.com gmail.com mail.yahoo.com mail.yahoo.co.jp mail.aol.com
	outlook.com outlook.live.com mail.live.com outlook.office.com outlook.office365.com outlook.cloud.microsoft
	app.fastmail.com app.hey.com app.tuta.com navigator.gmx.net navigator.web.de deref-gmx.net deref-gmx.com
	deref-web.de deref-mail.com email.t-online.de email.seznam.cz poczta.wp.pl poczta.onet.pl poczta.o2.pl poczta.interia.pl
	e.mail.ru touch.mail.ru mail.qq.com exmail.qq.com mail.163.com mail.126.com mail.sina.com.cn mail.naver.com
	list-manage.com campaign-archive.com mailchi.mp
`

// adDomains serve or redirect advertisements.
const adDomains = `
	googleadservices.com googlesyndication.com doubleclick.net syndicatedsearch.goog adsensecustomsearchads.com
	amazon-adsystem.com adnxs.com adsrvr.org adform.net criteo.com trc.taboola.com paid.outbrain.com traffic.outbrain.com
	yabs.yandex.ru an.yandex.ru pos.baidu.com cpro.baidu.com gdt.qq.com
`

const socialDomains = `
	facebook.com fb.com fb.me fb.watch messenger.com instagram.com threads.net threads.com whatsapp.com wa.me
	twitter.com x.com t.co linkedin.com lnkd.in reddit.com redd.it youtube.com youtu.be tiktok.com
	pinterest.com pin.it snapchat.com tumblr.com quora.com flickr.com vimeo.com twitch.tv nextdoor.com xing.com
	discord.com discord.gg discordapp.com slack.com telegram.org telegram.me t.me
	bsky.app mastodon.social mastodon.online mstdn.social mstdn.jp fosstodon.org hachyderm.io infosec.exchange
	lemmy.world lemmy.ml news.ycombinator.com lobste.rs slashdot.org digg.com stumbleupon.com producthunt.com
	flipboard.com plus.google.com plus.url.google.com
	bit.ly buff.ly ow.ly dlvr.it ift.tt tinyurl.com linktr.ee
	weibo.com weibo.cn t.cn weixin.qq.com wx.qq.com wechat.com servicewechat.com qzone.qq.com zhihu.com douban.com
	tieba.baidu.com douyin.com kuaishou.com bilibili.com b23.tv xiaohongshu.com xhslink.com v2ex.com
	vk.com vk.ru vk.cc ok.ru dzen.ru pikabu.ru livejournal.com
	blog.naver.com cafe.naver.com band.us story.kakao.com cafe.daum.net line.me b.hatena.ne.jp mixi.jp zalo.me
`

// androidApps maps the ID in android-app://ID to the app's site.
var androidApps = map[string]string{
	"com.google.android.googlequicksearchbox": "google.com",
	"com.google.android.gm":                   "mail.google.com",
	"com.google.android.youtube":              "youtube.com",
	"com.microsoft.bing":                      "bing.com",
	"com.duckduckgo.mobile.android":           "duckduckgo.com",
	"com.baidu.searchbox":                     "baidu.com",
	"ru.yandex.searchplugin":                  "yandex.ru",
	"com.nhn.android.search":                  "search.naver.com",
	"jp.co.yahoo.android.yjtop":               "yahoo.co.jp",
	"com.facebook.katana":                     "facebook.com",
	"com.facebook.orca":                       "messenger.com",
	"m.facebook.com":                          "facebook.com",
	"com.instagram.android":                   "instagram.com",
	"com.twitter.android":                     "x.com",
	"com.linkedin.android":                    "linkedin.com",
	"com.reddit.frontpage":                    "reddit.com",
	"com.pinterest":                           "pinterest.com",
	"com.zhiliaoapp.musically":                "tiktok.com",
	"com.whatsapp":                            "whatsapp.com",
	"com.discord":                             "discord.com",
	"com.slack":                               "slack.com",
	"org.telegram.messenger":                  "telegram.org",
	"org.telegram.messenger.web":              "telegram.org",
	"xyz.blueskyweb.app":                      "bsky.app",
	"com.tencent.mm":                          "weixin.qq.com",
	"com.sina.weibo":                          "weibo.com",
	"com.vkontakte.android":                   "vk.com",
	"jp.naver.line.android":                   "line.me",

	"com.openai.chatgpt":           "chatgpt.com",
	"ai.perplexity.app.android":    "perplexity.ai",
	"com.anthropic.claude":         "claude.ai",
	"com.google.android.apps.bard": "gemini.google.com",
	"com.microsoft.copilot":        "copilot.microsoft.com",
	"com.deepseek.chat":            "chat.deepseek.com",
	"com.moonshot.kimichat":        "kimi.com",
	"com.larus.nova":               "doubao.com",
	"ai.x.grok":                    "grok.com",

	"com.google.android.gm.lite":           "mail.google.com",
	"com.microsoft.office.outlook":         "outlook.live.com",
	"com.yahoo.mobile.client.android.mail": "mail.yahoo.com",
	"ch.protonmail.android":                "mail.proton.me",
	"com.tencent.androidqqmail":            "mail.qq.com",
	"com.netease.mail":                     "mail.163.com",
	"ru.mail.mailapp":                      "e.mail.ru",
	"ru.yandex.mail":                       "mail.yandex.ru",
}

// mailApps are the IDs of Android mail apps that have no site.
var mailApps = newStringSet(`
	com.samsung.android.email.provider com.android.email com.google.android.email com.huawei.email
	com.fsck.k9 net.thunderbird.android eu.faircode.email com.readdle.spark me.bluemail.mail
`)

// indexKindsByWord inverts wordsByKind, whose values are lists separated by white space.
func indexKindsByWord(wordsByKind map[string]string) map[string]string {
	kindByWord := map[string]string{}
	for kind, words := range wordsByKind {
		for word := range strings.FieldsSeq(words) {
			kindByWord[word] = kind
		}
	}
	return kindByWord
}

func newStringSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}
