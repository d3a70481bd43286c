package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/registry"
	"github.com/berth/berth/internal/yamlout"
)

// starter is a first description.
type starter struct {
	app, service, image, health, host string
	port                              int
	// inspected is what the image says of itself, if it was read.
	inspected *registry.Image
}

// text returns the file. What is not known stands there as a comment, to be filled in.
func (s *starter) text() []byte {
	quoted := func(text string) string {
		return string(yamlout.AppendText(nil, strings.ReplaceAll(text, "${{", "$${{")))
	}
	orHint := func(key, value, hint string) string {
		if value == "" {
			return "# " + key + ": " + hint
		}
		return key + ": " + quoted(value)
	}
	keys := []string{
		"image: " + quoted(s.image),
		s.portLine(),
		orHint("health", s.health, "/healthz"),
		orHint("host", s.host, s.app+".example.com"),
		"# env: {LOG_LEVEL: info}",
	}
	keys = append(keys, s.userLines()...)
	return fmt.Appendf(nil, "# yaml-language-server: $schema=./%s\n# `berth explain KEY` documents each key.\nname: %s\n\nservices:\n  %s:\n    %s\n",
		schemaFile, quoted(s.app), quoted(s.service), strings.Join(keys, "\n    "))
}

func (s *starter) portLine() string {
	switch {
	case s.port != 0:
		return "port: " + strconv.Itoa(s.port)
	case s.inspected == nil || len(s.inspected.Ports) == 0:
		return "# port: 8080"
	}
	first := s.inspected.Ports[0]
	text := fmt.Sprintf("port: %d", first.Number)
	if first.Protocol != "TCP" {
		text = fmt.Sprintf("port: {port: %d, protocol: %s}", first.Number, first.Protocol)
	}
	var others []string
	for _, port := range s.inspected.Ports[1:] {
		others = append(others, fmt.Sprintf("%d/%s", port.Number, strings.ToLower(port.Protocol)))
	}
	if len(others) > 0 {
		text += " # the image also exposes " + strings.Join(others, ", ")
	}
	return text
}

func (s *starter) userLines() []string {
	switch image := s.inspected; {
	case image == nil:
		return nil
	case image.UID == nil:
		return []string{
			fmt.Sprintf("# The image's user is %s. berth runs it as 1000; if that fails, write that user's number:", diag.Printable(strconv.Quote(image.User))),
			"# security: {user: 1000}",
		}
	case *image.UID == 0:
		return []string{
			"# The image is built to run as root. berth runs it as 1000 with a read-only root; if that fails:",
			"# security: {user: 0, readOnly: false}",
		}
	default:
		return []string{fmt.Sprintf("security: {user: %d} # the image's own", *image.UID)}
	}
}
