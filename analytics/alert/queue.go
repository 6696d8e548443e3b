package alert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	// leaseDuration exceeds postTimeout. It is how long a crashed sender blocks the queue.
	leaseDuration = 3 * postTimeout

	initialRetryDelay = 10 * time.Second
	maxRetryDelay     = 10 * time.Minute
	// After an outage the webhook receives at most maxQueuedEvents events, none older than maxEventAge.
	maxQueuedEvents = 20
	maxEventAge     = 24 * time.Hour
)

// enqueueEvent sets the Host, Time, ID and Text of e, and appends it to the queue of tx.
func (n *Notifier) enqueueEvent(tx transaction, e Event) {
	e.Host, e.Time = n.config.Host, tx.now.Truncate(time.Second)
	e.ID = e.Kind + "-" + cmp.Or(e.Day, fmt.Sprint(tx.now.UnixMilli(), "-", e.State))
	tx.removeEvent(e.ID)
	tx.Queue = append(tx.Queue, e.withText())
	if len(tx.Queue) > maxQueuedEvents {
		n.config.Logger.Warn("webhook queue is full; dropped the oldest event", "event", tx.Queue[0].ID)
		tx.Queue = tx.Queue[1:]
	}
}

func (s *state) removeEvent(id string) {
	s.Queue = slices.DeleteFunc(s.Queue, func(e Event) bool { return e.ID == id })
}

// DeliverEvents posts the queued events in order. After a retryable failure, calls return
// immediately until the backoff delay has elapsed. It is not safe for concurrent use.
func (n *Notifier) DeliverEvents(ctx context.Context) (deliveryErrs error) {
	for ctx.Err() == nil && !n.config.Now().Before(n.retryAt) {
		event, err := n.acquireLease()
		if event == nil || err != nil {
			return errors.Join(deliveryErrs, err)
		}
		var postErr error
		if n.config.Now().Sub(event.Time) > maxEventAge {
			postErr = fmt.Errorf("the event expired after %s in the queue; %w", maxEventAge, errPermanent)
		} else {
			// A request canceled by shutdown may have been received, and would be sent twice.
			postErr = n.config.Webhook.postEvent(context.WithoutCancel(ctx), *event)
		}
		shouldRetry := postErr != nil && !errors.Is(postErr, errPermanent)
		err = n.updateState(func(tx transaction) (bool, error) {
			tx.LeaseExpiry = time.Time{}
			if !shouldRetry {
				tx.removeEvent(event.ID)
			}
			return true, nil
		})
		if postErr == nil {
			n.retryBackoff.Reset()
			n.config.Logger.Info("delivered webhook event", "event", event.ID)
		} else {
			deliveryErrs = errors.Join(deliveryErrs, fmt.Errorf("cannot deliver webhook event %s: %w", event.ID, postErr))
		}
		if shouldRetry || err != nil {
			n.retryAt = n.config.Now().Add(n.retryBackoff.NextDelay())
			return errors.Join(deliveryErrs, err)
		}
	}
	return deliveryErrs
}

// acquireLease leases the first queued event and returns it. It returns nil if the
// queue is empty or another process holds the lease.
func (n *Notifier) acquireLease() (event *Event, err error) {
	err = n.updateState(func(tx transaction) (bool, error) {
		event = nil
		// An expiry far in the future was written before the clock was set back, and is ignored.
		remaining := tx.LeaseExpiry.Sub(tx.now)
		isLeased := remaining > 0 && remaining < 2*leaseDuration
		if len(tx.Queue) == 0 || isLeased {
			return false, nil
		}
		event = &tx.Queue[0]
		tx.LeaseExpiry = tx.now.Add(leaseDuration)
		return true, nil
	})
	return event, err
}
