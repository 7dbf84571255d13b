package zambo

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"hermes-tools/zambo-receipts/internal/display"
	"hermes-tools/zambo-receipts/internal/rawjson"
)

// Outcome is what became of a call.
type Outcome int

// Zambo's replies have no one form, so reply.answer sorts them into these.
const (
	Done        Outcome = iota
	NotExecuted         // NotExecuted has a passing reason, so the call can be made again.
	Unknown             // Unknown means that the call may have been executed.
	OverQuota           // OverQuota means that the day's quota for the tool is spent.
	Refused             // Refused means that the same call would be refused again.
	Conflict            // Conflict means that the call's operation key has been used with other arguments.
)

// Answer is Zambo's answer to a call.
type Answer struct {
	Outcome               Outcome
	Problem               string // Problem is empty if the outcome is Done.
	ReceiptID, HandoverID string // The ids are set if the outcome is Done and the reply names them.
}

// reply is an HTTP response to a JSON-RPC request.
type reply struct {
	status  int
	message rawjson.Value // message is nil if the body held no JSON.
}

// readMessage returns the JSON-RPC answer from a plain body or an event stream, which may stay open after it.
func readMessage(contentType string, body io.Reader) rawjson.Value {
	if !strings.HasPrefix(strings.ToLower(contentType), "text/event-stream") {
		data, _ := io.ReadAll(body) // A body that was cut short does not parse.
		message, _ := rawjson.Parse(data)
		return message
	}
	var data []byte
	lines := bufio.NewScanner(io.MultiReader(body, strings.NewReader("\n\n")))
	lines.Buffer(nil, maxReplyBytes)
	for lines.Scan() {
		if part, isData := bytes.CutPrefix(lines.Bytes(), []byte("data:")); isData {
			data = append(append(data, part...), '\n')
		} else if len(lines.Bytes()) == 0 {
			if message, _ := rawjson.Parse(data); message.Get("result") != nil || message.Get("error") != nil {
				return message
			}
			data = nil
		}
	}
	return nil
}

// content returns the object in a tool's result or, if it has none, its first text.
func content(result rawjson.Value) (object rawjson.Value, text string) {
	if structured := result.Get("structuredContent"); structured.IsObject() {
		return structured, ""
	}
	for _, part := range result.Get("content").Array() {
		if object, _ := rawjson.Parse(part.Get("text").Bytes()); object.IsObject() {
			return object, ""
		}
		text = cmp.Or(text, part.Get("text").Text())
	}
	return nil, text
}

func truthy(v rawjson.Value) bool {
	return v.Exists() && !slices.Contains([]string{"false", "0", `""`, "{}", "[]"}, string(v))
}

// answer interprets a reply. Zambo may send a result under any HTTP status, and gives a receipt and a link even for a
// call that it refuses. So a success is a result that is not empty and has no sign of a refusal.
func (r reply) answer() Answer {
	result := r.message.Get("result")
	object, text := content(result)
	if !result.IsObject() {
		object = r.message
	}
	o := object.Object()
	refused := result.Get("isError").Is("true") || o["executed"].Is("false") || o["ok"].Is("false") ||
		o["execution_status"].Text() == "not_executed" || truthy(o["rejection"]) || truthy(o["error"])
	declined := r.status == http.StatusPaymentRequired || r.status == http.StatusTooManyRequests
	if result.IsObject() && (len(o) > 0 || text != "") && !refused && !declined {
		return Answer{ReceiptID: findReceiptID(o), HandoverID: firstID(o["handover_id"], o["ids"].Get("handover_id"))}
	}
	code := firstText(o["error"].Get("code"), o["error"], o["rejection"].Get("code"), o["rejection"], o["code"])
	explanation := cmp.Or(firstText(o["error"].Get("message"), o["message"], o["human_line"]), text)
	reason := cmp.Or(strings.Trim(code+": "+explanation, ": "), fmt.Sprintf("HTTP %d with no result", r.status))
	problem := "Zambo answered " + display.Truncate(reason, 200)
	return Answer{Outcome: r.classify(code, explanation, o, refused), Problem: problem}
}

func firstText(values ...rawjson.Value) string {
	for _, value := range values {
		if text := value.Text(); text != "" {
			return text
		}
	}
	return ""
}

// quotaSigns are the words by which a quota refusal is known. A rate limit is not one, because it passes in moments.
var quotaSigns = []string{"payment_required", "quota", "daily_free", "daily limit", "daily calls"}

func mentionsQuota(texts ...string) bool {
	all := strings.ToLower(strings.Join(texts, " "))
	return slices.ContainsFunc(quotaSigns, func(sign string) bool { return strings.Contains(all, sign) })
}

// These are JSON-RPC's error codes for a request that it did not run.
const invalidRequest, methodNotFound, invalidParams = "-32600", "-32601", "-32602"

// classify returns the outcome of a call that did not succeed.
func (r reply) classify(code, explanation string, o rawjson.Object, refused bool) Outcome {
	switch rpcCode := o["error"].Get("code"); {
	case code == "idempotency_conflict":
		return Conflict
	case r.status == http.StatusPaymentRequired,
		mentionsQuota(code, explanation, string(o["rejection"]), o["human_line"].Text(), o["reason"].Text(),
			o["status"].Text()):
		return OverQuota
	case r.status >= 500 && !o["executed"].Is("false"):
		return Unknown
	case r.status >= 500 || r.status == http.StatusTooManyRequests,
		strings.Contains(strings.ReplaceAll(strings.ToLower(code+" "+explanation), "_", " "), "rate limit"):
		return NotExecuted
	case refused && r.message.Get("result").IsObject() || rpcCode.Is(invalidParams):
		return Refused
	case r.status >= 300 || rpcCode.Is(invalidRequest) || rpcCode.Is(methodNotFound):
		return NotExecuted
	}
	return Unknown
}

// findReceiptID returns the id of the receipt that a reply names. Of a link it takes only the id, and never the host.
func findReceiptID(o rawjson.Object) string {
	for _, name := range []string{"workflow_receipt_url", "receipt_url"} {
		if ref, ok := ParseRef(o[name].Text()); ok && ref.Folder == "run" {
			return ref.ID
		}
	}
	inner := o["receipt"].Object()
	return firstID(o["receipt_id"], o["id"], o["run_id"], inner["receipt_id"], inner["id"], inner["run_id"])
}

func firstID(values ...rawjson.Value) string {
	for _, value := range values {
		if isID(value.Text()) {
			return value.Text()
		}
	}
	return ""
}
