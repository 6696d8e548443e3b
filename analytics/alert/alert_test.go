package alert

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"weir/internal/testutil/must"
)

const day = 24 * time.Hour

func TestErrorAlertFiresAndRecovers(t *testing.T) {
	f := newFixture(t)
	n := f.startNotifier()
	f.addHitsAt(f.now.Add(-6*time.Minute), 100, 500, "/long-ago")
	f.addHits(17, 200)
	f.addHitsAt(f.now, 2, 502, "/pay?token=SECRET")
	f.expectEventsAfter(0, "", n) // too few hits

	f.addHits(1, 404)
	fired := f.expectEventsAfter(3*time.Minute, "errors firing", n)[0] // the window spans midnight
	f.expectText(fired, "weir on web1: ALERT: server errors. 5xx answered 2 of 20 hits in the last 5 min (10%).\n5xx by path: /pay (2)")

	f.addHits(50, 503)
	f.expectEventsAfter(time.Minute, "", n)
	f.expectEventsAfter(10*time.Minute, "", f.startNotifier()) // a restart and no hits are no recovery
	f.addHits(93, 200)
	f.addHits(7, 500)
	f.expectEventsAfter(time.Minute, "", n) // nor is a rate just under the threshold

	f.addHits(100, 200)
	n = f.startNotifier()
	f.expectText(f.expectEventsAfter(time.Minute, "errors recovered", n)[0],
		"weir on web1: Recovered from the server errors of 2025-03-11 00:01 +08:00. 5xx answered 7 of 200 hits in the last 5 min (3.5%).")
	f.expectEventsAfter(time.Minute, "", n, f.startNotifier())

	f.addHits(100, 500)
	if refired := f.expectEventsAfter(time.Minute, "errors firing", n)[0]; refired.ID == fired.ID {
		t.Errorf("two events have the id %s", refired.ID)
	}
}

func TestSilenceAlertFiresAndRecovers(t *testing.T) {
	f := newFixture(t)
	f.addHits(1, 200)
	n := f.startNotifier()
	f.expectEventsAfter(time.Second, "", n)
	f.expectEventsAfter(59*time.Minute, "", n)
	f.expectText(f.expectEventsAfter(time.Minute, "silence firing", n)[0], "weir on web1: ALERT: silence. No hits since 2025-03-10 23:58 +08:00.")

	n = f.startNotifier()
	f.expectEventsAfter(0, "", n)
	f.expectEventsAfter(2*time.Hour, "", n)
	f.addHitsAt(f.now.Add(-30*day), 1, 200, "/imported")
	f.expectEventsAfter(time.Minute, "", n)
	f.addHits(1, 200)
	f.expectEventsAfter(time.Minute, "silence recovered", f.startNotifier())
	f.expectEventsAfter(time.Minute, "", n)
}

func TestSilenceAlertFiresOnEmptyWarehouse(t *testing.T) {
	f := newFixture(t)
	n := f.startNotifier()
	f.expectEventsAfter(0, "", n)
	f.expectEventsAfter(time.Hour, "silence firing", n)
	f.addHits(1, 200)
	f.expectEventsAfter(time.Second, "silence recovered", n)
}

func TestNotifierIgnoresBacklogOfOldHits(t *testing.T) {
	f := newFixture(t)
	f.addHitsAt(f.now.Add(-30*day), 1, 200, "/")
	n := f.startNotifier()
	for ago := 20 * day; ago > 15*day; ago -= day {
		f.expectEventsAfter(40*time.Minute, "", n)
		f.addHitsAt(f.now.Add(-ago), 50, 500, "/")
	}
}

func TestZeroThresholdsDisableAlerts(t *testing.T) {
	f := newFixture(t)
	f.rules.ErrorRate, f.rules.Silence = 0, 0
	n := f.startNotifier()
	f.addHits(100, 500)
	f.expectEventsAfter(0, "", n)
	f.expectEventsAfter(day, "", n)
}

func TestIdleNotifierRunsNoQueriesOrCommits(t *testing.T) {
	f := newFixture(t)
	n := f.startNotifier()
	f.addHits(1, 200)
	f.expectEventsAfter(0, "", n)
	f.addHits(1, 200)
	f.expectEventsAfter(measureInterval/2, "", n)
	f.expectEventsAfter(measureInterval/2, "", n)
	version := must.Get(n.beginTransaction()).snapshot.Version
	for range 20 {
		f.expectEventsAfter(time.Minute, "", n)
	}
	if queries, commits := f.engine.sessionCount.Load(), must.Get(n.beginTransaction()).snapshot.Version-version; queries != 2 || commits != 0 {
		t.Errorf("%d queries and %d commits, expected 2 and none", queries, commits)
	}
}

func TestConcurrentNotifiersSendEachEventOnce(t *testing.T) {
	f := newFixture(t)
	notifiers := []*Notifier{f.startNotifier(), f.startNotifier(), f.startNotifier()}
	f.addHits(100, 500)
	f.expectEventsAfter(0, "errors firing", notifiers...)
	f.expectEventsAfter(time.Hour, "silence firing", notifiers...)
	f.addHits(1, 200)
	f.expectEventsAfter(time.Minute, "silence recovered, errors recovered", notifiers...)

	var digests sync.WaitGroup
	for _, n := range notifiers {
		digests.Go(func() {
			f.expectNoError(n.EnqueueDigest(t.Context(), f.getPastDay(1)))
			f.expectNoError(n.DeliverEvents(t.Context()))
		})
	}
	digests.Wait()
	f.expectEventsAfter(0, "digest 2025-03-10")
}

func TestDigestSummarizesEachDayOnce(t *testing.T) {
	f := newFixture(t)
	f.addHitsAt(f.now.Add(-8*day), 1000, 200, "/")
	f.addHitsAt(f.now.Add(-day), 1190, 200, "/?token=SECRET")
	f.addHitsAt(f.now.Add(-day), 10, 200, "/<!channel>@all")
	for status, target := range map[int]string{500: "/b", 502: "/b", 503: "/a"} {
		f.addHitsAt(f.now.Add(-day), 10, status, target)
	}
	n := f.startNotifier()
	must.Succeed(t, n.EnqueueDigest(t.Context(), f.getPastDay(1)))
	digest := f.expectEventsAfter(0, "digest 2025-03-09", n)[0]
	f.expectText(digest, "weir on web1: 2025-03-09 had 1,200 PV (+20% on a week before), 1 UV (+0%) and 1,230 hits (+23%), with 2.44% answered 5xx.\n"+
		"Sites by hits: shop (1,230)\nPages by PV: / (1,190), /%3C%21channel%3E%40all (10)\n5xx by path: /b (20), /a (10)")
	if digest.Totals.Errors != 30 || digest.Previous.PV != 1000 || digest.Pages[1].Name != "/<!channel>@all" {
		t.Errorf("got %+v", digest)
	}

	n = f.startNotifier()
	must.Succeed(t, n.EnqueueDigest(t.Context(), f.getPastDay(1)))
	must.Succeed(t, n.EnqueueDigest(t.Context(), f.getPastDay(8)))
	f.expectEventsAfter(0, "", n)

	// Forcing today's digest does not suppress the final one.
	must.Succeed(t, n.ForceDigest(t.Context(), f.getPastDay(8)))
	must.Succeed(t, n.ForceDigest(t.Context(), f.getPastDay(0)))
	f.expectEventsAfter(20*time.Minute, "digest 2025-03-02, digest 2025-03-10", n)
	must.Succeed(t, n.EnqueueDigest(t.Context(), f.getPastDay(1)))
	f.expectEventsAfter(0, "digest 2025-03-10", n)
}

func TestDeliverRetriesInOrderWithBackoff(t *testing.T) {
	f := newFixture(t)
	n := f.startNotifier()
	f.status.Store(http.StatusServiceUnavailable)
	f.addHits(100, 500)
	must.Succeed(t, n.CheckAlerts(t.Context()))
	failures := int32(0)
	for range 360 {
		f.now = f.now.Add(5 * time.Second)
		if n.DeliverEvents(t.Context()) != nil {
			failures++
		}
	}
	// One post immediately, then after 10, 20, 40, 80, 160, 320 and 600 seconds. Jitter
	// shortens each delay by up to a third, which allows two more posts.
	if posts := f.postCount.Load(); posts < 8 || posts > 10 || failures != posts {
		t.Errorf("got %d posts and %d errors in 30 minutes, expected 8 to 10 of each", posts, failures)
	}
	f.addHits(1, 200)
	must.Succeed(t, n.CheckAlerts(t.Context()))

	f.status.Store(http.StatusNoContent)
	f.expectEventsAfter(0, "errors firing, errors recovered", f.startNotifier())
	f.expectEventsAfter(maxRetryDelay, "", n)
}

func TestDeliverDropsRejectedAndExpiredEvents(t *testing.T) {
	f := newFixture(t)
	n := f.startNotifier()
	f.status.Store(http.StatusBadRequest)
	must.Succeed(t, n.EnqueueDigest(t.Context(), f.getPastDay(3)))
	if n.DeliverEvents(t.Context()) == nil {
		t.Error("got no error for a rejected event")
	}
	f.status.Store(http.StatusNoContent)
	must.Succeed(t, n.EnqueueDigest(t.Context(), f.getPastDay(2)))
	f.now = f.now.Add(maxEventAge + time.Minute)
	must.Succeed(t, n.EnqueueDigest(t.Context(), f.getPastDay(1)))
	if n.DeliverEvents(t.Context()) == nil {
		t.Error("got no error for an expired event")
	}
	f.expectEventsAfter(0, "digest 2025-03-10")
}

func TestFullQueueDropsOldestEvent(t *testing.T) {
	f := newFixture(t)
	n := f.startNotifier()
	for ago := maxQueuedEvents + 5; ago > 0; ago-- {
		must.Succeed(t, n.EnqueueDigest(t.Context(), f.getPastDay(ago)))
	}
	if queue := must.Get(n.beginTransaction()).Queue; len(queue) != maxQueuedEvents || queue[0].Day != f.getPastDay(maxQueuedEvents).String() {
		t.Errorf("got %d queued events from %s, expected the newest %d", len(queue), queue[0].Day, maxQueuedEvents)
	}
}

func TestDeliverResumesAfterLeaseExpires(t *testing.T) {
	f := newFixture(t)
	crashed, n := f.startNotifier(), f.startNotifier()
	must.Succeed(t, crashed.EnqueueDigest(t.Context(), f.getPastDay(1)))
	must.Get(crashed.acquireLease())
	f.expectEventsAfter(postTimeout, "", n)
	f.expectEventsAfter(leaseDuration, "digest 2025-03-09", n)
}
