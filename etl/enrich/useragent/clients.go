package useragent

// termIndex.addTable documents the row format of these tables. A header lists many
// products, so in each table the first matching row has precedence.

const (
	safari  = "Safari"
	webView = "WebView"

	android   = "Android"
	darwin    = "Darwin"
	harmonyOS = "HarmonyOS"
	iOS       = "iOS"
	macOS     = "macOS"
)

var browsers = []string{
	// In-app browsers.
	"WeCom: wxwork", "WeChat: MicroMessenger, WeChat", "DingTalk", "Alipay: AlipayClient", "Taobao: AliApp TB",
	"Feishu: Lark, Feishu", "QQ: QQ", "Weibo", "Douyin: aweme", "Toutiao: NewsArticle",
	"TikTok: musical_ly, TikTok, trill, BytedanceWebview", "Xiaohongshu: xhsdiscover, XiaoHongShu",
	"Zhihu: ZhihuHybrid", "Bilibili: BiliApp", "Baidu: baiduboxapp, baidubrowser, BIDUBrowser",
	"Threads: Barcelona", "Instagram", "Facebook: FBAN, FBAV, FB_IAB", "X: Twitter, TwitterAndroid",
	"LinkedIn: LinkedInApp", "Pinterest", "Snapchat", "Telegram", "LINE", "KakaoTalk",
	"Naver: NAVER inapp", "Zalo", "Slack", "Discord", "Teams", "Google app: GSA", "Bing app: BingSapphire, BingWeb",
	"Outlook", "Microsoft Office: ms-office, MSOffice", "Thunderbird",

	// Browsers whose headers also list the browser that they are derived from.
	"QQ Browser: QQBrowser, MQQBrowser", "Quark: Quark, QuarkPC", "UC Browser: UCBrowser, UCWEB, UBrowser, UC Browser",
	"Sogou: MetaSr, SogouMobileBrowser, SogouMSE, SogouSearch", "360 Browser: 360SE, 360EE, QihooBrowser, QHBrowser",
	"2345 Explorer: 2345Explorer, Mb2345Browser", "Liebao: LBBROWSER, LieBaoFast", "Lenovo Browser: SLBrowser", "Maxthon",
	"Huawei Browser: HuaweiBrowser", "Honor Browser: HonorBrowser, bdhonorbrowser", "Mi Browser: MiuiBrowser",
	"OPPO Browser: HeyTapBrowser, OppoBrowser", "Vivo Browser: VivoBrowser", "Meta Quest Browser: OculusBrowser",
	"Samsung Internet: SamsungBrowser", "Yandex: YaBrowser, YaSearchBrowser, YaApp, YandexSearch", "Whale",
	"Coc Coc: coc_coc_browser", "DuckDuckGo: DuckDuckGo, Ddg", "Ecosia", "Brave", "Vivaldi", "Silk", "Puffin",
	"Avast: Avast, AVG", "Opera Mini: Opera Mini, OPiM", "Opera: Opera, OPR, OPT, OPiOS, OPX",
	"Edge: Edge, Edg, EdgA, EdgiOS", "Electron", "SeaMonkey", "Pale Moon: PaleMoon", "Waterfox", "LibreWolf",
	"GNOME Web: Epiphany", "Falkon", "qutebrowser", "Konqueror", "Midori", "NetFront",
	"Lynx", "ELinks", "w3m", "Dillo", "NetSurf", "LG Browser",

	"Firefox: Firefox, FxiOS, Iceweasel",
	"Internet Explorer: MSIE, Trident, IEMobile",
	webView + ": wv",
	"Chromium",
	"Chrome: Chrome, CriOS, CrMo",
	"BlackBerry: BlackBerry, BB10",
	safari + ": Safari, MobileSafari",
}

var systems = []string{
	"Windows Phone: Windows Phone, Windows Mobile, Windows CE", // also sends Android and iPhone
	"Xbox", "PlayStation", "Nintendo", "KaiOS",
	harmonyOS + ": HarmonyOS, OpenHarmony",
	"Tizen", "webOS: webOS, Web0S", "Roku", "tvOS: tvOS, AppleTV, Apple TV", "watchOS", "visionOS",
	"ChromeOS: CrOS",
	android + ": Android, Dalvik, Adr",
	iOS + ": iOS, iPadOS, iPhone, iPad, iPod, CriOS, FxiOS, EdgiOS, MobileSafari",
	"BlackBerry: BlackBerry, BB10", "Symbian: Symbian, SymbianOS, SymbOS",
	"Windows: Windows, Win32, Win64, WinNT, Win98",
	macOS + ": macOS, Macintosh, Mac OS, MacBookPro, MacBookAir, iMac",
	darwin + ": Darwin, CFNetwork",
	"FreeBSD", "OpenBSD", "NetBSD", "Solaris: SunOS",
	"Linux: Linux, Ubuntu, Debian, Fedora, X11",
}

var devices = []string{
	Console + ": Xbox, PlayStation, Nintendo",
	Headset + ": OculusBrowser, visionOS, Mobile VR",
	Car + ": QtCarBrowser, Android Automotive",
	Watch + ": watchOS, Wear OS",
	TV + ": TV, SmartTV, HbbTV, GoogleTV, AndroidTV, AppleTV, Apple TV, tvOS, MiTV, MiBOX, BRAVIA, Web0S, NetCast, VIDAA, " +
		"Roku, CrKey, Chromecast, AFTB, AFTM, AFTMM, AFTN, AFTS, AFTSS, AFTSSS, AFTT, AFTKA, AFTKM",
	Desktop + ": Tablet PC, OpenHarmony PC, PC OpenHarmony", // Internet Explorer sends "Tablet PC" on any Windows device
	Tablet + ": Tablet, iPad, iPadOS, Kindle, Silk, PlayBook, MatePad, MediaPad",
	Phone + ": iPhone, iPod, Phone, MIDP, J2ME, WAP, Opera Mini",
}

// defaultDeviceBySystem is the device for a header that identifies only the operating system.
var defaultDeviceBySystem = map[string]string{
	"Windows": Desktop, macOS: Desktop, "Linux": Desktop, "ChromeOS": Desktop,
	"FreeBSD": Desktop, "OpenBSD": Desktop, "NetBSD": Desktop, "Solaris": Desktop,
	android: Phone, iOS: Phone, harmonyOS: Phone, "Windows Phone": Phone, "KaiOS": Phone, "BlackBerry": Phone, "Symbian": Phone,
}

var wordsByFlag = map[termFlags][]string{
	mozillaFlag:    {"Mozilla"},
	webKitFlag:     {"AppleWebKit"},
	mobileFlag:     {"Mobile", "Mobi"},
	desktopCPUFlag: {"x86_64", "i386", "arm64"},
	notBotFlag: {
		"CUBOT", "Abbot", "Cabot", "Talbot", "Tweetbot", "Sabot", "Google Chrome", "Google Earth",
		"KHTML", "like", "Gecko", "NT", "Version", "Build", // in most headers; listing them skips the keyword search
	},
}
