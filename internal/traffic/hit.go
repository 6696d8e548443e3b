package traffic

import (
	"bufio"
	"cmp"
	"io"
	"strconv"
	"time"
)

// Hit is one request. No generated field contains a byte that nginx would escape,
// and the Append methods write fields unescaped.
type Hit struct {
	Time          time.Time // in whole seconds, in the zone of Config.Start
	Host          string
	Client        string
	Method        string
	Target        string
	Protocol      string
	Referrer      string // empty if none was sent, as is Agent
	Agent         string
	Status        int
	Bytes         int64
	RequestMillis int

	// The labels are not logged.
	Kind       Kind
	ClientType ClientType
	Bot        bool // whether ClientType is NamedBot
}

// DetailedFormat is the log_format of AppendDetailed.
const DetailedFormat = `$host $remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent ` +
	`"$http_referer" "$http_user_agent" rt=$request_time`

// AppendCombined appends a line in nginx's combined format, with its newline.
func (h Hit) AppendCombined(dst []byte) []byte {
	return append(h.appendCombinedFields(dst), '\n')
}

// AppendDetailed appends a line in DetailedFormat, with its newline.
func (h Hit) AppendDetailed(dst []byte) []byte {
	dst = h.appendCombinedFields(appendStrings(dst, h.Host, " "))
	dst = strconv.AppendInt(append(dst, " rt="...), int64(h.RequestMillis/1000), 10)
	ms := h.RequestMillis % 1000
	return append(dst, '.', byte('0'+ms/100), byte('0'+ms/10%10), byte('0'+ms%10), '\n')
}

func (h *Hit) appendCombinedFields(dst []byte) []byte {
	dst = h.Time.AppendFormat(appendStrings(dst, h.Client, " - - ["), "02/Jan/2006:15:04:05 -0700")
	dst = appendStrings(dst, `] "`, h.Method, " ", h.Target, " ", h.Protocol, `" `)
	dst = append(strconv.AppendInt(dst, int64(h.Status), 10), ' ')
	dst = strconv.AppendInt(dst, h.Bytes, 10)
	return appendStrings(dst, ` "`, cmp.Or(h.Referrer, "-"), `" "`, cmp.Or(h.Agent, "-"), `"`)
}

func appendStrings(dst []byte, values ...string) []byte {
	for _, value := range values {
		dst = append(dst, value...)
	}
	return dst
}

// Write writes cfg's traffic as a log. The format is Hit.AppendCombined,
// Hit.AppendDetailed, or another function that appends a whole line.
func Write(w io.Writer, cfg Config, format func(Hit, []byte) []byte) error {
	out := bufio.NewWriterSize(w, 256<<10)
	for hit := range New(cfg).All() {
		if _, err := out.Write(format(hit, out.AvailableBuffer())); err != nil {
			return err
		}
	}
	return out.Flush()
}
