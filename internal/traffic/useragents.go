package traffic

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

// userAgentPool holds the User-Agent headers of human visitors. Each table element lists
// the versions of one browser, the most common first.
type userAgentPool struct {
	world, china weightedTable[[]string]
	rotated      []string // the list that an AgentRotator draws from
}

const versionsPerBrowser = 600

const mobileAppName = "ShopApp"

const (
	blinkEngine          = "AppleWebKit/537.36 (KHTML, like Gecko) "
	webKitEngine         = "AppleWebKit/605.1.15 (KHTML, like Gecko) "
	windowsPrefix        = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) " + blinkEngine
	macPrefix            = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) "
	iPhonePrefix         = "Mozilla/5.0 (iPhone; CPU iPhone OS {ios_} like Mac OS X) " + webKitEngine
	androidPrefix        = "Mozilla/5.0 (Linux; Android {android}; {model}) " + blinkEngine
	androidWebViewPrefix = "Mozilla/5.0 (Linux; Android {android}; {model}; wv) " + blinkEngine + "Version/4.0 Chrome/{build} Mobile Safari/537.36"
)

var worldBrowsers = []weightedValue[string]{
	{24, windowsPrefix + "Chrome/{major}.0.0.0 Safari/537.36"},
	{4, windowsPrefix + "Chrome/{build} Safari/537.36"},
	{7, windowsPrefix + "Chrome/{major}.0.0.0 Safari/537.36 Edg/{major}.0.0.0"},
	{2, windowsPrefix + "Chrome/{major}.0.0.0 Safari/537.36 OPR/{major}.0.0.0"},
	{4, "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:{major}.0) Gecko/20100101 Firefox/{major}.0"},
	{2, "Mozilla/5.0 (X11; Linux x86_64; rv:{major}.0) Gecko/20100101 Firefox/{major}.0"},
	{2, "Mozilla/5.0 (X11; Linux x86_64) " + blinkEngine + "Chrome/{major}.0.0.0 Safari/537.36"},
	{1, "Mozilla/5.0 (X11; CrOS x86_64 14541.0.0) " + blinkEngine + "Chrome/{major}.0.0.0 Safari/537.36"},
	{7, macPrefix + blinkEngine + "Chrome/{major}.0.0.0 Safari/537.36"},
	{5, macPrefix + webKitEngine + "Version/{ios} Safari/605.1.15"},
	{15, iPhonePrefix + "Version/{ios} Mobile/15E148 Safari/604.1"},
	{2, iPhonePrefix + "CriOS/{build} Mobile/15E148 Safari/604.1"},
	{1, iPhonePrefix + "Mobile/15E148 Instagram {major}.0.0.28.104 (iPhone15,2; iOS {ios_}; en_US)"},
	{2, "Mozilla/5.0 (iPad; CPU OS {ios_} like Mac OS X) " + webKitEngine + "Version/{ios} Mobile/15E148 Safari/604.1"},
	{12, "Mozilla/5.0 (Linux; Android 10; K) " + blinkEngine + "Chrome/{major}.0.0.0 Mobile Safari/537.36"},
	{1, "Mozilla/5.0 (Linux; Android 10; K) " + blinkEngine + "Chrome/{major}.0.0.0 Safari/537.36"},
	{5, androidPrefix + "Chrome/{build} Mobile Safari/537.36"},
	{2, androidPrefix + "SamsungBrowser/27.0 Chrome/{major}.0.0.0 Mobile Safari/537.36"},
	{1, androidWebViewPrefix + " [FB_IAB/FB4A;FBAV/{major}.0.0.44.75;]"},
	{1, mobileAppName + "/5.{android} (iPhone; iOS {ios}; Scale/3.00)"},
}

var chinaBrowsers = []weightedValue[string]{
	{20, windowsPrefix + "Chrome/{major}.0.0.0 Safari/537.36"},
	{15, windowsPrefix + "Chrome/{major}.0.0.0 Safari/537.36 Edg/{major}.0.0.0"},
	{4, windowsPrefix + "Chrome/{build} Safari/537.36 QIHU 360SE"},
	{4, macPrefix + blinkEngine + "Chrome/{major}.0.0.0 Safari/537.36"},
	{10, iPhonePrefix + "Version/{ios} Mobile/15E148 Safari/604.1"},
	{9, iPhonePrefix + "Mobile/15E148 MicroMessenger/8.0.54(0x1800363a) NetType/WIFI Language/zh_CN"},
	{14, androidWebViewPrefix + " MicroMessenger/8.0.56.2800 NetType/5G Language/zh_CN"},
	{7, androidWebViewPrefix + " baiduboxapp/13.{android}.0.10"},
	{6, androidPrefix + "Version/4.0 Chrome/{build} UCBrowser/17.{android}.6.1372 Mobile Safari/537.36"},
	{5, androidPrefix + "Version/4.0 Chrome/{build} MQQBrowser/15.{android} Mobile Safari/537.36"},
	{6, "Mozilla/5.0 (Linux; Android 12; HarmonyOS; ALN-AL00) " + blinkEngine + "Chrome/{build} HuaweiBrowser/15.0.9.300 Mobile Safari/537.36"},
}

// copiedAgents are the user agents that programs send to pass as browsers. Half are outdated.
var copiedAgents = []string{
	windowsPrefix + "Chrome/134.0.0.0 Safari/537.36",
	windowsPrefix + "Chrome/131.0.0.0 Safari/537.36",
	macPrefix + blinkEngine + "Chrome/133.0.0.0 Safari/537.36",
	"Mozilla/5.0 (iPhone; CPU iPhone OS 13_2_3 like Mac OS X) " + webKitEngine + "Version/13.0.3 Mobile/15E148 Safari/604.1",
	windowsPrefix + "Chrome/91.0.4472.124 Safari/537.36",
	"Mozilla/5.0 (X11; Ubuntu; Linux x86_64; rv:109.0) Gecko/20100101 Firefox/115.0",
}

var phoneModels = []string{
	"SM-S921B", "SM-A546B", "SM-A155F", "SM-G991B", "Pixel 8", "Pixel 7a", "Pixel 9 Pro", "23049RAD8C", "2201117TG",
	"M2102J20SG", "V2309A", "PJD110", "CPH2483", "RMX3710", "moto g54 5G", "motorola edge 40", "CUBOT X30",
}

func newUserAgentPool(seed uint64) userAgentPool {
	rng := rand.New(rand.NewPCG(seed, 1))
	versions := make([]*strings.Replacer, versionsPerBrowser)
	for age := range versions {
		major := strconv.Itoa(134 - min(age, rng.IntN(30)))
		ios := fmt.Sprintf("%d.%d", 18-min(age, rng.IntN(4)), rng.IntN(7))
		versions[age] = strings.NewReplacer(
			"{major}", major,
			"{build}", fmt.Sprintf("%s.0.%d.%d", major, 6000+rng.IntN(999), rng.IntN(220)),
			"{ios}", ios,
			"{ios_}", strings.ReplaceAll(ios, ".", "_"),
			"{android}", strconv.Itoa(15-rng.IntN(6)),
			"{model}", pickUniform(rng, phoneModels),
		)
	}
	expandTemplates := func(browsers []weightedValue[string]) weightedTable[[]string] {
		options := make([]weightedValue[[]string], len(browsers))
		for i, browser := range browsers {
			options[i].weight = browser.weight
			for _, version := range versions {
				options[i].value = append(options[i].value, version.Replace(browser.value))
			}
		}
		return newWeightedTable(options)
	}
	pool := userAgentPool{world: expandTemplates(worldBrowsers), china: expandTemplates(chinaBrowsers)}
	for len(pool.rotated) < 200 {
		if agent := pickUniform(rng, pickUniform(rng, pool.world)); !strings.HasPrefix(agent, mobileAppName) {
			pool.rotated = append(pool.rotated, agent)
		}
	}
	return pool
}
