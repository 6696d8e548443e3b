package useragent

// The names in these tables are bots only in some headers. termIndex.addTable documents the row format.

// httpLibraries are classified as bots unless the header also identifies a browser or a mobile app.
var httpLibraries = []botTable{{LibraryCategory, []string{
	"curl: curl, libcurl", "Wget", "aria2", "HTTPie", "libfetch", "PowerShell: PowerShell, WindowsPowerShell",
	"Postman: PostmanRuntime", "Insomnia", "python-requests", "Python-urllib: Python-urllib, python-urllib3, urllib3",
	"python-httpx", "httplib2: Python-httplib2", "aiohttp", "PycURL", "mechanize", "Twisted", "trafilatura",
	"Go-http-client: Go-http-client, Go 1.1 package http", "go-resty", "fasthttp", "GRequests",
	"Apache-HttpClient: Apache-HttpClient, Apache-HttpAsyncClient, Commons-HttpClient", "Java: Java-http-client",
	"ReactorNetty", "Jersey", "akka-http", "jsoup", "axios", "node-fetch", "undici", "superagent", "Deno",
	"Guzzle: Guzzle, GuzzleHttp", "Symfony HttpClient", "HTTP_Request2", "Zend_Http_Client",
	"libwww-perl: libwww-perl, LWP", "HTTP-Tiny", "Mojolicious", "Faraday", "rest-client", "Typhoeus", "HTTParty", "Excon",
	"reqwest", "ureq", "hackney", "lua-resty-http", "LuaSocket", "RestSharp", "WinHTTP: WinHttp, WinHttpRequest", "Indy Library",
	"cpp-httplib", "Custom-AsyncHttpClient", "gRPC",
}}}

// firstWordBots are bots only as the first word of a header. At later positions they
// are common words, the library inside an app, or the app around a browser.
var firstWordBots = []botTable{
	{LibraryCategory, []string{
		"okhttp", "Dart", "Ktor", "Java", "Python", "Ruby", "PHP", "Perl", "Node.js: node, nodejs", "Bun", "got", "req", "xh", "httpx",
		"AsyncHttpClient: AHC", "Jetty", "Vert.x", "http.rb", "httr", "Tornado", "newspaper",
		"APT: Debian APT", "libdnf", "pacman", "Homebrew", "pip", "npm", "Composer", "Apache-Maven", "Gradle", "git", "Docker",
		"containerd", "Helm", "Terraform", "Ansible", "Chef Client", "Puppet", "rclone", "portscout",
		"k6", "wrk", "hey", "Vegeta", "Artillery", "oha", "bombardier",
	}},
	{PreviewCategory, []string{"WhatsApp", "Viber", "Mastodon", "Synapse"}},
	{FeedCategory, []string{"Reeder", "ReadKit", "Newsify", "NewsFire", "Vienna", "Fiery Feeds", "RSS Guard"}},
	{ScannerCategory, []string{"Hello World: Hello World, Hello  World"}}, // the second is "Hello, World"
	{OtherCategory, []string{"WordPress", "Drupal", "Zapier", "IFTTT", "n8n", "Stripe", "PayPal IPN", "ModularConnector"}},
}

// services are bots only as the first word of a header that identifies no browser, system
// or device. A company's servers send such a header; its apps send the name with a system.
var services = []botTable{
	{SearchCategory, []string{"Funnelback", "Gigablast: GigablastOpenSource", "coccoc", "Swisscows", "Algolia", "Swiftype", "Amazon Kendra"}},
	{AICategory, []string{"Crawl4AI", "OpenCode", "Novellum", "Spawning", "GitHub Copilot: GitHubCopilotChat"}},
	{SEOCategory, []string{
		"BuiltWith: BW", "Brandwatch", "Determ", "Meltwater", "Acquia Optimize", "Monsido", "DataFeedWatch", "CapitalOneShopping",
		"OneTrust", "iubenda", "LegalMonster", "W3C validator: W3C_Unicorn", "HubSpot", "Termly", "Sprinklr",
	}},
	{PreviewCategory, []string{
		"Bluesky", "Tumblr", "Disqus", "Asana", "Notion", "Trello", "Mattermost", "Misskey", "Pleroma", "Akkoma", "Lemmy", "Ning",
		"Nuzzel", "Fastmail: FastmailUA", "imgproxy", "Thumbor", "Cloudinary", "imgix", "Irssi: IrssiUrlLog",
		"Discourse", "Hatena",
	}},
	{FeedCategory, []string{"Blogtrottr", "Hatena Antenna", "Planet Venus: Venus", "Awasu", "selfoss", "yarr", "Readwise", "BazQux"}},
	{MonitorCategory, []string{"AdminLabs", "Netvigie", "Panopta", "Cronitor", "Hyperping", "KeyCDN Tools", "ManageWP", "MainWP", "WP Umbrella: WPUmbrella"}},
	{ScannerCategory, []string{"Black Duck: BlackDuck", "FastDAST", "Sucuri", "Wordfence", "Invicti", "Probely", "ALittle Client"}},
	{LibraryCategory, []string{"Crusty", "Download Ninja", "PDF24", "WeasyPrint", "Pandoc", "Request-Promise", "CarrierWave"}},
	// Webhooks and integrations.
	{OtherCategory, []string{
		"Salesforce: SFDC-Callout", "SendGrid", "SparkPost", "Mailgun", "Mailchimp", "Klaviyo", "Omnisend", "Twilio: TwilioProxy",
		"Make: Make production, Integromat", "Shopify: Shopify-Captain", "Adyen", "Mollie", "GoPay", "Trustly", "Jumio", "Upflow",
		"Yokoy: YokoyGroupAG", "Bling ERP", "eMoney Advisor", "Spark Shipping: SparkShipping", "Stape", "Reelevant", "VaultPress",
		"Yahoo cache: YahooCacheSystem", "EmailWolf", "AppSiteAssociation", "Snipcart", "Metorik", "easybill", "Azure Logic Apps",
		"Sectigo: COMODO DCV", "Matomo",
	}},
}
