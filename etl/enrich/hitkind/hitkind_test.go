package hitkind

import (
	"strings"
	"testing"
)

func TestClassifyByPathAndQuery(t *testing.T) {
	for expected, targets := range map[Kind]string{
		Page: `/ /about /api /api/ /api/reference /api/video /docs/api/v2.4/intro /tags/graphql /tags/rss/ /elements/atom /feed/my-post /feedback
			/repo/blob/main/.gitignore /a/./b /environment /search?q=_rsc /list?format=print /list?type=atomic /next/steps /wp-login.php /wp-admin/
			/docs/api/v2/users /api/v1/users.html`,
		API: `/api/v1/users /api/v2beta1 /app/api/v3/x?y=1 /api/auth/session /api/trpc/post.list /graphql /api/graphql /wp-json/wp/v2/posts
			/wp-admin/admin-ajax.php /xmlrpc.php /socket.io/?EIO=4 /?rest_route=/wp/v2 /?a=1&wc-ajax=get_refreshed_fragments /api/v1/feed`,
		Feed:  `/feed /feed/ /comments/feed/ /rss /feed/atom/ /news.rss /commits/main.atom /?feed=rss2 /blog/?flav=rss20 /x?format=feed&type=rss`,
		Probe: `/.env //.env /.env.production /app/.env /app/.env.local /.git/config /.vscode/sftp /a/../../etc/passwd /wp-config.php.bak /api/v1/.env`,
		Background: `/_next/image?url=%2Fa.jpg /about?_rsc=1x9 /about?a=1&_rsc /_ipx/w_200/a /.well-known/acme-challenge/x /wp-cron.php /cdn-cgi/trace
			/.netlify/images?url=a`,
	} {
		for target := range strings.FieldsSeq(targets) {
			path, query, _ := strings.Cut(target, "?")
			if actual := Classify(path, query); actual != expected {
				t.Errorf("%s: got %s, expected %s", target, actual, expected)
			}
		}
	}
}

func TestClassifyDoesNotAllocate(t *testing.T) {
	if allocations := testing.AllocsPerRun(10, func() { Classify("/blog/2025/post", "page=2&utm_source=x") }); allocations != 0 {
		t.Errorf("got %v allocations, expected none", allocations)
	}
}

func TestIsPageAboutFile(t *testing.T) {
	for path, expected := range map[string]bool{
		"/wiki/Node.js": true, "/index.php/File:Map.png": true, "/team/repo/blob/main/src/app.js": true,
		"/wiki/images/map.png": false, "/wiki/favicon.ico": false, "/storage/blob/photo.png": false, "/app.js": false,
	} {
		if IsPageAboutFile(path) != expected {
			t.Errorf("%s: expected %t", path, expected)
		}
	}
}
