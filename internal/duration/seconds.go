package duration

import "time"

// longest is some thirty years, in seconds, and so leaves room for sums.
const longest = 1e9

// Seconds converts a number of seconds, as Salt's options and the API give them.
// A huge number gives a very long time, and does not overflow.
func Seconds(n float64) time.Duration { return time.Duration(min(n, longest) * float64(time.Second)) }
