package compose

import (
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/internal/importer/secrets"
	"github.com/berth/berth/spec"
)

// commandConverter converts command lines, with their hosts renamed and their passwords taken out.
type commandConverter struct {
	variables *variables
	hosts     hostList
}

// commandLine converts an entrypoint or a command. A password in it becomes $(NAME), read from a Secret.
func (c commandConverter) commandLine(w *workload, to *spec.Container, words []string) []string {
	words = c.maskPasswords(w, words)
	for i, word := range words {
		words[i] = c.variables.unmask(literal(word), func(m maskedValue, _ string) string { return "$(" + w.variableFor(to, m) + ")" })
	}
	return words
}

// execLine converts a probe's or a hook's command. Kubernetes puts no Secret into those, so a shell has to.
func (c commandConverter) execLine(w *workload, words []string, isScript bool) []string {
	words = c.maskPasswords(w, words)
	if !isScript && slices.ContainsFunc(words, isMasked) {
		for i, word := range words {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		isScript = true
	}
	if !isScript {
		return words
	}
	script := c.variables.unmask(strings.Join(words, " "), func(m maskedValue, before string) string {
		switch name := w.variableFor(w.main, m); openQuote(before) {
		case '\'':
			return `'"${` + name + `}"'`
		case '"':
			return "${" + name + "}"
		default:
			return `"${` + name + `}"`
		}
	})
	return []string{"/bin/sh", "-c", script}
}

// openQuote returns the quote that is open at the end of a piece of shell script, or 0.
func openQuote(script string) (quote byte) {
	for i := 0; i < len(script); i++ {
		switch c := script[i]; {
		case c == '\\' && quote != '\'':
			i++
		case c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		}
	}
	return quote
}

// Words are joined by NUL to be searched, since a flag and its value may be one word or two.
const bareValue = `[^\s\x00"'$\x{f8e0};&|` + "`" + `]`

// sameCommand leads from a program's name to one of its arguments.
const sameCommand = `(?:[\s\x00][^;&|\n]*?)?[\s\x00]`

var (
	flagAndValue = pattern(`(?:^|[\s\x00])(?:--?([A-Za-z][\w.-]+)[=\s\x00]|([A-Za-z]\w+)=)["']?([^-\s\x00"'$\x{f8e0}` + "`" + `]` + bareValue + `*)`)
	shortFlag    = pattern(`(?:^|[\s\x00])-[pPaw][\s\x00]?["']?(` + bareValue + `+)`)
	notInName    = pattern(`\W`)
	portLike     = pattern(`^\d{4,5}$`)
	// loneWord is a word, with the option before it if there is one.
	loneWord = pattern(`(?:^|[\s\x00])(?:--?([A-Za-z][\w.-]*)[\s\x00])?["']?([^-\s\x00"'$\x{f8e0};&|` + "`" + `]` + bareValue + `*)`)
	// passwordOptions are the short options that take a password in well-known programs, and something else in others.
	passwordOptions = []func() *regexp.Regexp{
		pattern(`\b(?:mysql|mariadb)[\w-]*` + sameCommand + `-p["']?(` + bareValue + `+)`),
		pattern(`\bcurl` + sameCommand + `(?:-[a-zA-Z]*u[\s\x00]?|--(?:proxy-)?user[\s\x00])["']?[^:\s\x00]+:(` + bareValue + `+)`),
		pattern(`\b(?:(?:redis|valkey)-cli` + sameCommand + `-a|(?:mongo|mongosh|mongodump|mongorestore)` + sameCommand + `-p|sqlcmd` + sameCommand + `-P|sshpass[\s\x00]-p)[\s\x00]["']?(` + bareValue + `+)`),
	}
)

// maskPasswords returns a command with its hosts renamed, and masks for the passwords that are written out in it.
func (c commandConverter) maskPasswords(w *workload, words []string) []string {
	if len(words) == 0 {
		return nil
	}
	line := c.hosts.rehost(w, "", strings.Join(words, "\x00"))
	w.text = append(w.text, line)
	// mask hides each match's last group, if name gives it one.
	mask := func(matches [][]int, name func(groups []int, value string) string) {
		for _, at := range slices.Backward(matches) {
			start, end := at[len(at)-2], at[len(at)-1]
			if variable := name(at, line[start:end]); variable != "" {
				line = line[:start] + c.variables.mask(variable, line[start:end]) + line[end:]
			}
		}
	}
	for _, token := range slices.Backward(secrets.Tokens(line)) {
		line = line[:token.Start] + c.variables.mask(token.Name, line[token.Start:token.End]) + line[token.End:]
	}
	for _, password := range sortedKeys(c.variables.passwords) {
		if strings.Contains(line, password) {
			whole := regexp.MustCompile(`(?:^|[\s\x00=:"'])(` + regexp.QuoteMeta(password) + `)(?:$|[\s\x00@;"'])`)
			mask(whole.FindAllStringSubmatchIndex(line, -1), func([]int, string) string { return c.variables.passwords[password] })
		}
	}
	mask(flagAndValue().FindAllStringSubmatchIndex(line, -1), func(at []int, value string) string {
		flag := line[max(at[2], at[4]):max(at[3], at[5])]
		if name := strings.ToUpper(notInName().ReplaceAllString(flag, "_")); secrets.Likely(name, value) && !strings.HasPrefix(name, "NO_") {
			return "ARG_" + name
		}
		return ""
	})
	mask(shortFlag().FindAllStringSubmatchIndex(line, -1), func(_ []int, value string) string {
		for _, use := range w.secretUses {
			if use.secret.value == value && !notInName().MatchString(use.variable) {
				return use.variable
			}
		}
		return c.variables.passwords[value]
	})
	for _, option := range passwordOptions {
		mask(option().FindAllStringSubmatchIndex(line, -1), func(_ []int, value string) string {
			if portLike().MatchString(value) { // as in wait-for -h mysql -p3306
				return ""
			}
			return "ARG_PASSWORD"
		})
	}
	mask(loneWord().FindAllStringSubmatchIndex(line, -1), func(at []int, value string) string {
		// An option's name may say that the value is an id or a digest.
		if flag := line[max(at[2], 0):max(at[3], 0)]; !strings.ContainsAny(value, "=:/") && secrets.Likely(flag, value) && secrets.Likely("", value) {
			return "ARG_SECRET"
		}
		return ""
	})
	return strings.Split(line, "\x00")
}
