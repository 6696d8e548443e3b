package useragent

// termIndex.addTable documents the row format of these tables. A bot whose header contains
// "bot" or a URL is detected without a row; a row maps its variants to one name.
// A spelling must not be a word that a browser or an app might send.

// knownBots are bots at any position of any header.
var knownBots = []botTable{
	{SearchCategory, searchBots}, {AICategory, aiBots}, {SEOCategory, seoBots}, {PreviewCategory, previewBots},
	{FeedCategory, feedBots}, {MonitorCategory, monitorBots}, {ScannerCategory, scannerBots},
	{LibraryCategory, automationTools}, {OtherCategory, otherBots},
}

var searchBots = []string{
	"Googlebot", "GoogleOther", "Google-InspectionTool", "Storebot-Google", "AdsBot-Google",
	"Google AdSense: Mediapartners-Google", "Google favicon",
	"Bingbot: bingbot, msnbot", "AdIdxBot", "Yahoo Slurp: Slurp", "Yahoo Japan: Y J",
	"DuckDuckBot: DuckDuckBot, DuckDuckGo-Favicons-Bot", "Applebot",
	"YandexBot: YandexBot, YandexImages, YandexMobileBot, YandexFavicons, YandexRenderResourcesBot",
	"Mail.RU_Bot", "Baiduspider", "Sogou spider: Sogou web spider, Sogou inst spider, Sogou Pic Spider, Sogou News Spider",
	"360Spider: 360Spider, HaosouSpider", "YisouSpider", "Sosospider", "PetalBot: PetalBot, AspiegelBot",
	"Naver Yeti: Yeti, NaverBot", "Daumoa", "SeznamBot", "coccocbot", "MojeekBot", "Qwantbot: Qwantbot, Qwantify",
	"Exabot", "Kagibot", "Marginalia: search.marginalia.nu", "YaCy: yacybot", "Teoma",
	"Linespider", "Cliqzbot", "ichiro", "Gigabot", "VoilaBot", "Neevabot", "EasouSpider", "YandexMarket", "Geedo: GeedoShopProductFinder",
}

var aiBots = []string{
	"GPTBot", "ChatGPT-User", "OAI-SearchBot", "ClaudeBot: ClaudeBot, anthropic-ai, Claude-Web", "Claude-User",
	"Claude-SearchBot", "PerplexityBot", "Perplexity-User", "Google-CloudVertexBot", "Google-NotebookLM", "Google-Agent",
	"Gemini-Deep-Research", "Meta-ExternalAgent", "Meta-ExternalFetcher", "Meta-WebIndexer", "Meta-ExternalAds", "FacebookBot",
	"Bytespider", "TikTokSpider", "Amazonbot", "Amzn-User", "CCBot", "Cohere: cohere-ai, cohere-training-data-crawler",
	"MistralAI-User", "DuckAssistBot", "YouBot", "Diffbot", "AI2Bot", "ImagesiftBot", "Timpibot", "PanguBot",
	"Omgili: omgili, omgilibot, Webzio", "Firecrawl: Firecrawl, FirecrawlAgent", "Manus-User", "img2dataset",
}

var seoBots = []string{
	"AhrefsBot", "AhrefsSiteAudit", "SemrushBot", "SiteAuditBot", "MJ12bot", "DotBot", "Rogerbot", "Ezooms", "BLEXBot",
	"DataForSeoBot", "serpstatbot", "Barkrowler", "SEOkicks", "SISTRIX", "Seobility: Seobility, SeobilityBot",
	"Screaming Frog", "Sitebulb", "Siteimprove", "MegaIndex", "Linkdex: linkdexbot", "ZoominfoBot", "Dataprovider",
	"BuiltWith", "Wappalyzer", "Xenu: Xenu Link Sleuth", "Lighthouse: Chrome-Lighthouse, Google Page Speed",
	"GTmetrix", "WebPageTest: PTST", "Dareboost", "W3C validator: W3C_Validator, W3C_CSS_Validator, W3C-checklink",
	"CriteoBot", "Proximic", "Grapeshot: GrapeshotCrawler", "IAS crawler: ias_crawler, ias-va, ias-or", "Cookiebot",
	"Silktide", "MarketGoo", "Hotjar", "Outbrain", "Adbeat: adbeat.com", "Sindup", "Yellow Lab Tools: YLT Chrome",
	"Datanyze", "LinkTiger", "TagInspector", "WhatCMS", "Morningscore", "Morningscore Bot", "Cloudflare Observatory: CloudflareObservatory",
	"Google-Adwords: Google-Adwords, Google-Ads", "YandexDirect", "YandexMetrika", "AwarioBot", "SMTBot", "spbot",
}

var previewBots = []string{
	"facebookexternalhit: facebookexternalhit, facebookcatalog, Facebot", "Twitterbot", "LinkedInBot", "Pinterestbot",
	"Slackbot: Slackbot, Slack-ImgProxy", "Discordbot", "TelegramBot", "redditbot", "SkypeUriPreview", "BingPreview",
	"MicrosoftPreview", "Snap URL Preview", "Bluesky: Cardyb", "vkShare", "KakaoTalk preview: kakaotalk-scrap",
	"LINE preview: line-poker", "bitlybot", "OdklBot", "Embedly", "Iframely", "Flipboard: FlipboardProxy, FlipboardRSS",
	"GoogleImageProxy", "Google Web Preview", "Google-PageRenderer", "Google-Read-Aloud", "Google Docs: GoogleDocs",
	"YahooMailProxy", "GitHub Camo: github-camo", "Chrome prefetch proxy: Chrome Privacy Preserving Prefetch Proxy",
	"Microsoft Office: Microsoft Office Protocol Discovery, Microsoft Office Existence Discovery",
}

var feedBots = []string{
	"Feedfetcher-Google", "FeedBurner", "Feedly: Feedly, FeedlyBot", "Feedbin", "Inoreader", "NewsBlur", "Feedspot",
	"The Old Reader: theoldreader", "Tiny Tiny RSS", "FreshRSS", "Miniflux", "CommaFeed", "NetNewsWire", "Liferea",
	"Newsboat", "Akregator", "SimplePie", "Superfeedr", "Netvibes", "Bloglovin", "Nextcloud News",
	"feedparser: feedparser, UniversalFeedParser", "Rome: Rome Client", "NewsNow", "QuiteRSS", "RSSOwl", "FeedDemon", "NewsGator",
	"Bloglines", "newsbeuter", "Elfeed", "Apple-PubSub", "Newsify Feed Fetcher", "Feeddler: FeeddlerPro, FeeddlerRSS",
}

var monitorBots = []string{
	"UptimeRobot", "Pingdom: Pingdom, PingdomPageSpeed, PingdomTMS", "StatusCake", "Site24x7", "Uptime Kuma",
	"Better Stack: Better Uptime, Better Stack, BetterUptimeBot", "HetrixTools", "Freshping: FreshpingBot", "updown.io",
	"Uptrends", "NodePing", "Checkly", "Oh Dear: OhDear", "Gatus", "Catchpoint", "ThousandEyes", "Jetpack: jetmon",
	"Datadog: Datadog, DatadogSynthetics", "New Relic: NewRelicPinger, NewRelicSynthetics, NewRelicbot",
	"Dynatrace: RuxitSynthetic, DynatraceSynthetic", "Grafana: Grafana, synthetic-monitoring-agent",
	"Prometheus: Prometheus, NGINX-Prometheus-Exporter", "Blackbox Exporter", "vmagent: vmagent, vm_promscrape",
	"Telegraf", "Netdata", "Zabbix", "Nagios: Nagios, check_http, monitoring-plugins", "Icinga", "Checkmk: Checkmk, check_mk",
	"PRTG", "Monit", "Munin", "collectd", "NGINX Amplify: nginx-amplify-agent", "Elastic Heartbeat",
	"kube-probe", "ELB-HealthChecker", "Route 53 health check: Amazon-Route53-Health-Check-Service, Amazon Route 53",
	"CloudWatch Synthetics: CloudWatchSynthetics", "GoogleHC", "Google Cloud Monitoring: GoogleStackdriverMonitoring",
	"Azure probe: Azure Traffic Manager, Edge Health Probe, AlwaysOn, AppInsights", "Consul: Consul Health Check",
	"Envoy: Envoy HC", "SLBHealthCheck", "Cloudflare: Cloudflare-Healthchecks, Cloudflare-Traffic-Manager, Cloudflare-AlwaysOnline",
	"Apache: internal dummy connection", "Splunk Synthetics: Rigor", "Ghost Inspector",
	"DMBrowser", "TestLocally", "Functionize", "Cloudflare Diagnostics: CloudflareDiagnostics",
}

var scannerBots = []string{
	"zgrab", "masscan", "Nmap", "Censys: Censys, CensysInspect", "Shodan", "Expanse: Expanse, Palo Alto Networks",
	"InternetMeasurement", "LeakIX: LeakIX, l9explore, l9tcpid, l9scan", "Netcraft: Netcraft, NetcraftSurveyAgent",
	"BitSight: BitSightBot", "ONYPHE", "Shadowserver", "NetSystemsResearch", "ModatScanner", "Keydrop", "Odin scanner: getodin",
	"Nuclei", "Nikto", "sqlmap", "WPScan", "WhatWeb", "Nessus", "OpenVAS", "Qualys", "SSL Labs", "Acunetix", "Netsparker",
	"Detectify", "Arachni", "Wapiti", "w3af", "Commix", "Jaeles", "OWASP ZAP", "DirBuster", "dirsearch", "gobuster", "feroxbuster",
	"Wfuzz", "ffuf: ffuf, Fuzz Faster U Fool", "ZmEu", "Morfeus", "Jorgee", "libredtail", "Project Discovery: projectdiscovery",
	"Google-Safety", "VirusTotal: virustotal, virustotalcloud",
	"Hardenize", "SecurityHeaders", "Foregenix", "watchTowr", "SiteLock", "ips-agent", "Assetnote", "RepoLookoutBot",
	"Forged browser: Mozlila, Moblie, Bulid", // misspellings that one family of scanners sends
}

// automationTools are headless browsers, crawling frameworks, site copiers and load testers.
var automationTools = []string{
	"Headless Chrome: HeadlessChrome, HeadlessEdg", "PhantomJS", "SlimerJS", "Puppeteer", "Playwright", "Selenium", "Cypress",
	"Lightpanda", "jsdom", "HtmlUnit", "HttpUnit", "Prerender", "wkhtmltopdf: wkhtmltopdf, wkhtmltoimage",
	"Splash: Splash Version", "Nutch", "Scrapy", "Colly", "HTTrack", "SiteSucker", "WebZIP", "WebCopier", "Offline Explorer",
	"ApacheBench", "JMeter", "Gatling", "Locust", "Siege", "httperf", "h2load", "Tsung", "autocannon", "LoadRunner",
}

var otherBots = []string{
	// Archives.
	"Internet Archive: archive.org_bot, ia_archiver, special_archiver", "ArchiveBot: ArchiveBot, ArchiveTeam", "ArchiveBox",
	"Heritrix", "Turnitin: Turnitin, TurnitinBot", "SafeAssign: Blackboard SafeAssign",
	// Verification and platform services.
	"Let's Encrypt", "cert-manager", "Sectigo", "DigiCert", "Google-Site-Verification", "APIs-Google", "AppEngine-Google", "Google-Apps-Script",
	"GoogleAssociationService", "GitHub-Hookshot", "wp_is_mobile",
	// Cache warmers and page optimizers.
	"WP Rocket", "LiteSpeed Cache: lscache_runner, lscache_walker", "NitroPack: Nitro-Optimizer-Agent", "FlyingPress",
	"WP Fastest Cache: WP Fastest Cache Preload", "W3 Total Cache", "WP Super Cache", "Penthouse: Penthouse Critical Path",
	"Collapsify",
}
