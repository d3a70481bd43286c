package function

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// A setting that no pod could have is refused at the start, not by every Function in turn.

type pullPolicy string

func (p *pullPolicy) String() string { return string(*p) }
func (*pullPolicy) Type() string     { return "POLICY" }

func (p *pullPolicy) Set(text string) error {
	if !slices.Contains([]string{"Always", "IfNotPresent", "Never"}, text) {
		return errors.New("write Always, IfNotPresent or Never")
	}
	*p = pullPolicy(text)
	return nil
}

type seconds struct {
	value *time.Duration
	least time.Duration
}

func (s seconds) String() string { return s.value.String() }
func (seconds) Type() string     { return "DURATION" }

func (s seconds) Set(text string) error {
	d, err := time.ParseDuration(text)
	if err != nil || d < s.least || d > time.Hour || d%time.Second != 0 {
		return fmt.Errorf("write whole seconds from %s to 1h, such as 2s", s.least)
	}
	*s.value = d
	return nil
}
