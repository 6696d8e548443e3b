package geoip

import "slices"

// hostingASNs lists the hosting networks that hostingKeywords does not identify. It is sorted for binary search.
var hostingASNs = slices.Sorted(slices.Values([]uint32{
	// Global clouds and application platforms.
	16509, 14618, 8987, 7224, 38895, // Amazon
	55960,                          // Amazon in China, operated by Sinnet
	8075, 8068, 8069, 8070, 200517, // Microsoft
	15169, 396982, 19527, 394089, 139190, // Google
	31898, 54253, // Oracle Cloud
	63949,        // Akamai's cloud, formerly Linode
	20473, 46407, // Vultr
	16276, 35540, // OVH
	40509,          // Fly.io
	400940,         // Railway
	397273,         // Render
	61098,          // Exoscale
	396356, 262287, // Latitude.sh
	202422, // Gcore's cloud

	// North America.
	8100,                  // QuadraNet
	35916,                 // Multacom
	46562,                 // Performive
	29802,                 // Hivelocity
	32475,                 // Internap
	53667,                 // FranTech
	19318,                 // Interserver
	46606,                 // Unified Layer
	19871,                 // Network Solutions
	26347,                 // DreamHost
	32244,                 // Liquid Web
	22612,                 // Namecheap
	63410,                 // PrivateSystems
	62904,                 // Eonix
	30058,                 // FDCservers
	33387,                 // Nocix
	32097,                 // WholeSale Internet
	23470,                 // ReliableSite
	18779,                 // EGIHosting
	46844,                 // Sharktech
	25820,                 // IT7
	14956,                 // RouterHosting
	399629,                // BL Networks
	55286,                 // B2 Net Solutions
	46261,                 // QuickPacket
	397423,                // Tier.Net
	13768,                 // Aptum
	11878,                 // tzulo
	46475,                 // Limestone
	27257,                 // Webair
	23033,                 // Wowrack
	35913,                 // DediPath
	7489,                  // HostUS
	63473,                 // HostHatch
	40065,                 // CNSERVERS
	54600, 398823, 398478, // PEG TECH
	22552,  // eSited
	35908,  // Krypt
	20278,  // Nexeon
	18978,  // Enzu
	154395, // Rackdog
	7859,   // pair Networks
	23352,  // DEFT
	54489,  // CoreSpace
	63018,  // Dedicated.com
	10439,  // CariNet
	50245,  // Serverel
	2635,   // Automattic

	// Europe and Africa.
	8560,         // IONOS
	6724,         // Strato
	24961,        // WIIT, formerly myLoc
	61157,        // PlusServer
	29066, 30083, // velia.net
	44066,        // firstcolo
	12586,        // GHOSTnet
	34788,        // Neue Medien Muennich
	51396,        // Pfcloud
	49981,        // WorldStream
	49453,        // Global Layer
	43350,        // NForce
	50673,        // Serverius
	60404,        // The Infrastructure Group
	20857,        // Signet
	204601,       // Zomro
	58061,        // Scalaxy
	49870,        // Alsycon
	209847,       // WorkTitans
	202425,       // IP Volume
	34762,        // Combell
	29169,        // Gandi
	29222,        // Infomaniak
	51852,        // Private Layer
	31034,        // Aruba
	42708,        // GleSYS
	34989,        // ServeTheWorld
	51468,        // One.com
	61323,        // UKFast
	13213,        // UK-2
	25369, 58325, // Hydra Communications
	15967,  // Nazwa.pl
	12824,  // home.pl
	197226, // Sprint, in Poland
	202448, // MVPS
	44559,  // IT Hostline
	206804, // EstNOC
	200651, // FlokiNET
	50360,  // Tamatiya
	202306, // HostGlobal
	204428, // SS-Net
	48090,  // Techoff
	211590, // Bucklog
	37153,  // Xneelo

	// Russia.
	13238,         // Yandex
	47764,         // VK
	197695, 49352, // REG.RU
	29182, // FirstVDS
	25532, // Masterhost
	48347, // Mediasoft ekspert
	35278, // Sprinthost
	44112, // SpaceWeb
	49392, // Baxet
	56694, // Smart Ape
	57494, // Adman

	// China.
	37963, 45102, // Alibaba
	45090, 132203, 132591, // Tencent
	136907, 141180, // Huawei Cloud
	38365, 55967, // Baidu
	137718, 150436, 396986, // ByteDance
	131486, 137753, // JD
	23724, 38283, 58466, 137693, 137697, 137699, // China Telecom's data centers
	9308,           // 21Vianet
	132839,         // Power Line
	134548, 134175, // DingFeng XinHui
	64050, // BGP Network

	// The rest of Asia.
	132420,           // E2E Networks
	18229,            // CtrlS
	17439,            // Netmagic
	133296,           // Web Werks
	394695,           // PDR
	140641,           // Yotta
	55470,            // Cyfuture
	45815,            // ESDS
	7684, 9370, 9371, // Sakura
	7506, 58791, // GMO
	131965, // Xserver
	135354, // Naver
	38700,  // Smileserv
	135918, // Viet Digital
	202468, // ArvanCloud

	// Latin America.
	28299,       // Locaweb's parent
	7162, 15180, // UOL
	53107,        // EVEO
	53055,        // DimeNOC
	262954,       // VirtuaServer
	52925, 28630, // Ascenty
	263702, // Grupo ZGH

	// Scanners, crawlers and vendors of scraping proxies.
	398324, 398705, 398722, // Censys
	22168,          // Shadowserver
	213412,         // ONYPHE
	211298,         // Driftnet
	211680,         // Bitsight
	208843,         // Alpha Strike Labs
	209334,         // Modat
	211607,         // SecurityTrails
	395213,         // Rapid7
	27385,          // Qualys
	395671, 396222, // Tenable
	212329,                                 // Netcraft
	140577,                                 // Ahrefs
	209366,                                 // Semrush
	396319, 203061, 205659, 205964, 209709, // Oxylabs
	54252,  // Sprious
	398781, // Oculus Networks
}))

// accessASNs lists the networks that match hostingKeywords, but that people browse from.
var accessASNs = []uint32{
	41012, 20830, // The Cloud, a public Wi-Fi operator
	395341, // White Cloud, a wireless ISP
	37273,  // Bandwidth and Cloud Services, a carrier
	50463,  // Triple C, an ISP
	55752,  // Cloud Plus, an ISP
	4851,   // Host Networks, an ISP
	52465,  // WNet, an ISP
	212174, // Jola, a mobile operator
	199448, // Babble, a business ISP
	12462,  // Evolutio, a business ISP
	10975,  // AIG's offices
	24813,  // CGI's offices
}

// hostingKeywords are the words and phrases that identify a hosting network by its name, in lower case.
var hostingKeywords = newKeywordSet(
	"hosting", "webhosting", "host", "hoster", "hospedagem", "cloud", "vps", "colocation",
	"server", "servers", "servidores", "sunucu", "idc", "veri merkezi",
	"datacenter", "datacenters", "datacentre", "datacentres", "data center", "data centers", "data centre", "data centres",

	// Providers that have many AS numbers.
	"aeza", "beget", "clouvider", "contabo", "datacamp", "digitalocean", "godaddy", "hetzner", "hostdime", "hostinger",
	"hostkey", "hostpapa", "hostroyale", "kamatera", "leaseweb", "linode", "locaweb", "m247", "melbikomas", "netcup",
	"psychz", "rackspace", "scaleway", "selectel", "timeweb", "ucloud", "upcloud", "xtom", "zenlayer",
)

// accessKeywords override hostingKeywords: they identify an ISP, an institution or a corporate gateway.
var accessKeywords = newKeywordSet(
	"isp", "broadband", "wireless", "wifi", "cable", "fiber", "fibre", "fibra", "mobile", "provedor", "provedores",
	"telecom", "telekom", "telecommunication", "telecommunications", "telecomunicacoes", "telecomunicaciones",
	"communication", "communications", "comunicacao", "comunicaciones",
	"university", "college", "school", "hospital", "government", "ministry", "department", "city of", "st. cloud", "saint cloud",
	"zscaler", "netskope", "forcepoint", "iboss", "cloudflare",
)
