package backend

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// LockInfo describes the holder of a lock. Its JSON form is shared with Terraform and OpenTofu.
type LockInfo struct {
	ID        string
	Operation string
	Info      string
	Who       string
	Version   string
	Created   time.Time
	Path      string
}

// LockedError says that another run holds the lock.
type LockedError struct {
	// State names what is locked.
	State string
	// Holder is nil if the holder left no description.
	Holder *LockInfo
}

func (e *LockedError) Error() string {
	text, h := e.State+" is locked by another process", e.Holder
	if h == nil {
		return text
	}
	var created string
	if !h.Created.IsZero() {
		created = fmt.Sprintf("%s (%s ago)", h.Created.UTC().Format(time.RFC3339), time.Since(h.Created).Round(time.Second))
	}
	for _, line := range [][2]string{{"ID:", h.ID}, {"Operation:", h.Operation}, {"Who:", h.Who}, {"Version:", h.Version}, {"Created:", created}} {
		if line[1] != "" {
			text += fmt.Sprintf("\n  %-10s %s", line[0], line[1])
		}
	}
	return text
}

// Acquire takes the lock, trying for as long as timeout. It calls waiting once if it has to wait.
func Acquire(ctx context.Context, s Storage, info LockInfo, timeout time.Duration, waiting func()) error {
	deadline := time.Now().Add(timeout)
	const firstPause, longestPause = 50 * time.Millisecond, 2 * time.Second
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		info.Created = time.Now().UTC()
		err := s.Lock(ctx, info)
		if _, held := errors.AsType[*LockedError](err); !held || !time.Now().Before(deadline) {
			return err
		}
		if pause == firstPause {
			waiting()
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(min(pause, time.Until(deadline))):
		}
	}
}
