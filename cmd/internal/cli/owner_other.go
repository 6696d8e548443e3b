//go:build !linux

package cli

import "errors"

func restartAs(_, _ uint32) error { return errors.ErrUnsupported }
