package secrets

import (
	"strings"
	"testing"
)

func TestLikely(t *testing.T) {
	t.Parallel()
	for want, variables := range map[bool][]string{
		true: {
			"DB_PASSWORD=postgres", "db.pass=x", "ADMIN_PW=x", "SECRET_KEY_BASE=x", "APP_KEY=/9j+Ab/x", "GITHUB_TOKEN=x", "apiKey=x", "accessAuthCode=x",
			"DATABASE_URL=postgres://app:x@db/app", "CACHE=redis://:x@cache", "DSN=app:x@tcp(db)/app", "CONN=Server=db;Password=x", "TLS=-----BEGIN PRIVATE KEY-----",
		},
		false: {
			"DB_PASSWORD=", "DB_PASSWORD_FILE=pw", "TLS_KEY=/etc/tls/key.pem", "ALLOW_EMPTY_PASSWORD=yes", "KEYBOARD=de", "MAX_TOKENS=40", "TOKEN_TTL=60",
			"JWT_PUBLIC_KEY=x", "DATABASE_URL=postgres://app@db:5432/app", "PWD=/home/app", "PROXY_BYPASS=db", "EMAIL=a@example.com",
		},
	} {
		for _, variable := range variables {
			if name, value, _ := strings.Cut(variable, "="); Likely(name, value) != want {
				t.Errorf("%s: want %t", variable, want)
			}
		}
	}
}
