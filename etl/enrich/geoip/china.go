package geoip

import "strings"

const china = "CN"

// provinces lists the divisions of mainland China by the names that the map data uses as
// join keys, with their current and pre-2017 ISO 3166-2 codes.
var provinces = []struct{ name, code, oldCode, pinyin string }{
	{"Anhui", "AH", "34", ""},
	{"Beijing", "BJ", "11", ""},
	{"Chongqing", "CQ", "50", ""},
	{"Fujian", "FJ", "35", ""},
	{"Gansu", "GS", "62", ""},
	{"Guangdong", "GD", "44", ""},
	{"Guangxi", "GX", "45", ""},
	{"Guizhou", "GZ", "52", ""},
	{"Hainan", "HI", "46", ""},
	{"Hebei", "HE", "13", ""},
	{"Heilongjiang", "HL", "23", ""},
	{"Henan", "HA", "41", ""},
	{"Hubei", "HB", "42", ""},
	{"Hunan", "HN", "43", ""},
	{"Inner Mongolia", "NM", "15", "Nei Mongol"},
	{"Jiangsu", "JS", "32", ""},
	{"Jiangxi", "JX", "36", ""},
	{"Jilin", "JL", "22", ""},
	{"Liaoning", "LN", "21", ""},
	{"Ningxia", "NX", "64", ""},
	{"Qinghai", "QH", "63", ""},
	{"Shaanxi", "SN", "61", ""},
	{"Shandong", "SD", "37", ""},
	{"Shanghai", "SH", "31", ""},
	{"Shanxi", "SX", "14", ""},
	{"Sichuan", "SC", "51", ""},
	{"Tianjin", "TJ", "12", ""},
	{"Tibet", "XZ", "54", "Xizang"},
	{"Xinjiang", "XJ", "65", ""},
	{"Yunnan", "YN", "53", ""},
	{"Zhejiang", "ZJ", "33", ""},
}

// normalizeProvinceName returns the short name of a province from its ISO code, or else from a name
// such as "Jilin Sheng" or "Ningxia Hui Autonomous Region". DB-IP's free files have no codes.
func normalizeProvinceName(name, code string) string {
	for _, p := range provinces {
		if code == p.code || code == p.oldCode {
			return p.name
		}
	}
	for _, p := range provinces {
		if strings.HasPrefix(name, p.name) || p.pinyin != "" && strings.HasPrefix(name, p.pinyin) {
			return p.name
		}
	}
	return name
}
