// Package apierr makes the errors that the masters' callers see: one function for
// each code of [client.Error], which says what the codes mean. Any other error
// reaches a caller as an internal one.
package apierr

import (
	"fmt"
	"net/http"
	"time"

	"github.com/brinemesh/brine/master/client"
)

// Invalid refuses a request that is wrong.
func Invalid(format string, args ...any) *client.Error {
	return errorf(http.StatusBadRequest, client.CodeInvalid, format, args...)
}

// Unauthorized refuses a caller who is not known.
func Unauthorized(format string, args ...any) *client.Error {
	return errorf(http.StatusUnauthorized, client.CodeUnauthorized, format, args...)
}

// Forbidden refuses what rights or rules do not allow.
func Forbidden(format string, args ...any) *client.Error {
	return errorf(http.StatusForbidden, client.CodeForbidden, format, args...)
}

// Held refuses a change for a lock or a closed window.
func Held(format string, args ...any) *client.Error {
	return errorf(http.StatusLocked, client.CodeHeld, format, args...)
}

// Conflict says that a thing exists, is in use, or has changed meanwhile.
func Conflict(format string, args ...any) *client.Error {
	return errorf(http.StatusConflict, client.CodeConflict, format, args...)
}

// NotFound says that a thing does not exist.
func NotFound(format string, args ...any) *client.Error {
	return errorf(http.StatusNotFound, client.CodeNotFound, format, args...)
}

// NoMatch says that a target names no node.
func NoMatch(format string, args ...any) *client.Error {
	return errorf(http.StatusNotFound, client.CodeNoMatch, format, args...)
}

// Gap says that the events after a cursor are past retention.
func Gap(format string, args ...any) *client.Error {
	return errorf(http.StatusGone, client.CodeGap, format, args...)
}

// Unavailable says that nothing was done, and that it is worth trying again.
func Unavailable(format string, args ...any) *client.Error {
	return errorf(http.StatusServiceUnavailable, client.CodeUnavailable, format, args...)
}

// Uncertain says that it may have been done.
func Uncertain(format string, args ...any) *client.Error {
	return errorf(http.StatusGatewayTimeout, client.CodeUncertain, format, args...)
}

// Internal reports a failure of the master.
func Internal(format string, args ...any) *client.Error {
	return errorf(http.StatusInternalServerError, client.CodeInternal, format, args...)
}

// Throttled refuses a caller who must wait.
func Throttled(wait time.Duration, why string) *client.Error {
	seconds := int((wait + time.Second - 1) / time.Second)
	refusal := errorf(http.StatusTooManyRequests, client.CodeThrottled, "%s: wait %d s", why, seconds)
	refusal.RetryAfter = seconds
	return refusal
}

func errorf(status int, code, format string, args ...any) *client.Error {
	return &client.Error{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}
