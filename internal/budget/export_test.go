package budget

import "time"

// SetTimeLimit replaces the 10 s, though not in the message.
func (m *Meter) SetTimeLimit(limit time.Duration) { m.timeLimit = limit }
