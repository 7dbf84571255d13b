package redact

import (
	"fmt"
	"strings"
	"testing"
)

// The credentials are put together here, so that no scanner takes this file for a leak.
var body = strings.Repeat("a1B2", 9)

func TestSecretsAreMasked(t *testing.T) {
	var texts []string
	for _, prefix := range strings.Fields("sk- sk-ant-api03- sk-or-v1- sk_live_ rk_test_ whsec_ ghp_ gho_ " +
		"github_pat_ glpat- xoxb- xai- hf_ gsk_ npm_ AIza ya29. pypi- SG. 123456789:AA") {
		texts = append(texts, "used "+prefix+body+" today", "first line\n"+prefix+body)
	}
	for _, form := range []string{
		"Authorization: Basic %", "curl -H 'authorization: token %'", "Bearer %", "Cookie: a=b; session=%",
		"postgres://admin:%@db.example/x", "redis://:p@%@db.example", "https://hooks.slack.com/services/T0/B0/%",
		"password=%", "DB_PASSWORD: %", "export OPENAI_API_KEY=%", "AWS_SECRET_ACCESS_KEY = %", "STRIPE_KEY=%",
		"API key: %",
		`{"apiKey": "%"}`, `{'client_secret': 'two words %'}`, "?access_token=%&x=1", "mysql --password %",
		"'password' => '%'",
		"DB_PASS=%", "passwd\t= %", "Passphrase: %", "MYSQL_PWD=%", "credentials: %", "SECRET : %",
		"tool --auth-token '%'",
		"curl -s -u admin:% https://a.example", "curl --user 'admin:%' https://a.example",
		"eyJhbGciOiJI.eyJzdWIiOiIx.%", "PRIVATE+KEY+zambo-receipts+12345678+%",
		"-----BEGIN RSA PRIVATE KEY-----\n%\n-----END RSA PRIVATE KEY-----", "-----BEGIN OPENSSH PRIVATE KEY-----\n%",
	} {
		texts = append(texts, strings.Replace(form, "%", body, 1))
	}
	texts = append(texts, "id AKIA"+strings.ToUpper(body[:16]))
	for _, text := range texts {
		for _, text := range []string{text, fmt.Sprintf(`{"output": %q}`, text)} {
			for _, got := range []string{Secrets(text), Prose(text)} {
				if strings.Contains(strings.ToLower(got), "a1b2") || !strings.Contains(got, Mask) {
					t.Errorf("%q became %q", text, got)
				}
			}
		}
	}
}

func TestOnlyTheSecretGoes(t *testing.T) {
	for text, want := range map[string]string{
		"set password=hunter2, then restarted": "set password=[masked], then restarted",
		`{"token": "abc", "n": 1}`:             `{"token": "[masked]", "n": 1}`,
		"see https://bob:pw@example.com/a":     "see https://bob:[masked]@example.com/a",
	} {
		if got := Secrets(text); got != want {
			t.Errorf("Secrets(%q) = %q, want %q", text, got, want)
		}
	}
	for _, text := range []string{
		"Rotated the password and the API key for the task-runner-service in Asia.",
		"Ran docker run -u 1000:1000 app, then curl -sS https://example.com.",
		"Used 1200 tokens: 900 in. Key: results are in https://example.com:8080/a?b=c@d",
		"The bearer of this note did a risk-assessment-review; commit 0123456789abcdef0123456789abcdef01234567.",
	} {
		if got := Secrets(text); got != text {
			t.Errorf("Secrets(%q) = %q", text, got)
		}
	}
}

func TestProseKeepsAPersonsWords(t *testing.T) {
	for _, text := range []string{
		"Fixed the reset password: customers can log in", "New API key: rotated.", "The secret: don't panic",
		"Authorization: admins of 3 teams can now export CSV.", "Cookie: the banner is gone", "Token: JWTs expire",
		"Added a --password option and sk-learn-pipeline",
		"Passwort-Token: geändert", "password: 顧客がログインできます",
	} {
		if got := Prose(text); got != text {
			t.Errorf("Prose(%q) = %q", text, got)
		}
	}
	for _, text := range []string{
		"password: hunter2", "password=hunter", `password: "hunter"`, "password: 1234", "token: aBcDeF", "secret: p@ss",
		"https://bob:hunter@example.com", "sk-" + strings.Repeat("x", 40),
	} {
		if got := Prose(text); !strings.Contains(got, Mask) {
			t.Errorf("Prose(%q) = %q", text, got)
		}
	}
}

func TestSourceCodeThatComputesASecretHoldsNone(t *testing.T) {
	for text, want := range map[string]string{
		"token = make_token(user)":            "",
		`password = request.form["password"]`: "",
		"DB_PASSWORD=xk(9f2":                  "DB_PASSWORD=[masked]",
		"password: summer(2027)":              "password: [masked]",
		`"import os\nuse(token=abc)"`:         "use(token=[masked]",
		"import os\ntoken = 'abc'":            "token = '[masked]",
	} {
		if got := Find(text); got != want {
			t.Errorf("Find(%q) = %q, want %q", text, got, want)
		}
	}
}
