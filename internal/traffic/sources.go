package traffic

import (
	"fmt"
	"strings"
)

var worldReferrers = newWeightedTable([]weightedValue[string]{
	{120, "https://www.google.com/"},
	{6, "https://www.google.de/"},
	{5, "https://www.google.co.uk/"},
	{4, "https://www.google.co.jp/"},
	{14, "https://www.bing.com/"},
	{9, "https://duckduckgo.com/"},
	{3, "https://yandex.ru/"},
	{3, "https://search.yahoo.com/"},
	{2, "https://search.naver.com/"},
	{11, "https://l.facebook.com/"},
	{9, "https://www.reddit.com/"},
	{8, "https://t.co/x7Qe2LmZ0a"},
	{6, "https://l.instagram.com/"},
	{5, "https://www.youtube.com/"},
	{4, "https://news.ycombinator.com/"},
	{3, "https://www.linkedin.com/"},
	{3, "https://www.pinterest.com/"},
	{3, "https://www.perplexity.ai/"},
	{2, "https://gemini.google.com/"},
	{1, "https://claude.ai/"},
	{3, "https://mail.google.com/"},
})

var chinaReferrers = newWeightedTable([]weightedValue[string]{
	{20, "https://www.baidu.com/link?url=k3Jd8sLq0Zt5uVw1"},
	{14, "https://m.baidu.com/"},
	{12, "https://cn.bing.com/"},
	{4, "https://www.sogou.com/"},
	{3, "https://www.so.com/"},
	{7, "https://mp.weixin.qq.com/"},
	{5, "https://link.zhihu.com/"},
	{4, "https://weibo.com/"},
	{3, "https://www.xiaohongshu.com/"},
	{2, "https://chat.deepseek.com/"},
	{1, "https://mail.qq.com/"},
})

type campaign struct {
	referrer, query string
	clickID         string // the name of a parameter whose value is unique per click
}

var campaigns = newWeightedTable([]weightedValue[campaign]{
	{6, campaign{"", "?utm_source=newsletter&utm_medium=email&utm_campaign=weekly-picks", ""}},
	{2, campaign{"https://mail.example.net/", "?utm_source=newsletter&utm_medium=email&utm_campaign=welcome&utm_content=header", ""}},
	{5, campaign{"https://www.google.com/", "?utm_source=google&utm_medium=cpc&utm_campaign=brand&utm_term=oak+desk", "gclid"}},
	{3, campaign{"https://l.facebook.com/", "?utm_source=facebook&utm_medium=paid-social&utm_campaign=new%20season", "fbclid"}},
	{2, campaign{"", "?utm_source=wechat&utm_medium=social&utm_campaign=%E6%96%B0%E5%93%81", ""}},
	{1, campaign{"https://www.bing.com/", "?utm_campaign=brand", "msclkid"}},
	{3, campaign{"https://chatgpt.com/", "?utm_source=chatgpt.com", ""}},
	{1, campaign{"", "?utm_source=chatgpt.com", ""}},
	{1, campaign{"https://deals.example.org/", "?utm_source=partner&utm_medium=affiliate&utm_campaign=gift-guide", ""}},
})

var linkingSites = []string{"reviews", "forum", "news", "deals", "wiki", "blog"}

// sampleTrafficSource returns the referrer and the query string of p's landing page.
func (v *visit) sampleTrafficSource(p visitor) (referrer, query string) {
	switch n := v.rng.IntN(100); {
	case n < 28 || p.returning && n < 50:
		return "", ""
	case n < 84 && p.inChina:
		return pickUniform(v.rng, chinaReferrers), ""
	case n < 84 && strings.Contains(p.agent, "Android") && v.sampleBool(0.15):
		return "android-app://com.google.android.googlequicksearchbox/", ""
	case n < 84:
		return pickUniform(v.rng, worldReferrers), ""
	case n < 92:
		c := pickUniform(v.rng, campaigns)
		if c.clickID != "" {
			return c.referrer, fmt.Sprintf("%s&%s=%016x", c.query, c.clickID, v.rng.Uint64())
		}
		return c.referrer, c.query
	}
	site := sampleZipf(v.rng, 2000)
	host := linkingSites[site%len(linkingSites)]
	if n := site / len(linkingSites); n > 0 {
		host = fmt.Sprintf("%s.%s%d", host, nouns[n%len(nouns)], n)
	}
	return fmt.Sprintf("https://%s.example.org/posts/%d", host, 1+sampleZipf(v.rng, 50)), ""
}
