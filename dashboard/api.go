package dashboard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"weir/analytics"
	"weir/analytics/export"
)

const queryTimeout = 60 * time.Second

// apiHandler serves the HTTP endpoints that return reports.
type apiHandler struct {
	reporter Reporter
	logger   *slog.Logger
}

// serveReport handles GET /api/v1/report.
func (a apiHandler) serveReport(w http.ResponseWriter, r *http.Request) {
	report, format, err := a.executeQuery(r)
	switch {
	case err != nil:
		a.handleError(w, r, err)
	case format == "csv":
		w.Header().Set("Content-Type", "text/csv; charset=utf-8")
		w.Header().Set("Content-Disposition", `attachment; filename="weir.csv"`)
		_ = export.WriteCSV(w, report) // fails only if the client has disconnected
	default:
		a.writeJSON(w, r, report)
	}
}

// serveView handles GET /view, which only the page calls. It is not part of the stable API.
func (a apiHandler) serveView(w http.ResponseWriter, r *http.Request) {
	report, _, err := a.executeQuery(r)
	if err != nil {
		a.handleError(w, r, err)
		return
	}
	a.writeJSON(w, r, newView(report))
}

// executeQuery runs the query in r's URL parameters, for at most queryTimeout.
// format is the value of the format parameter.
func (a apiHandler) executeQuery(r *http.Request) (report *analytics.Report, format string, err error) {
	query, format, err := parseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, "", err
	}
	ctx, cancel := context.WithTimeout(r.Context(), queryTimeout)
	defer cancel()
	report, err = a.reporter.Report(ctx, query)
	if err != nil {
		// An engine's error for an interrupted query does not wrap ctx.Err().
		return nil, "", errors.Join(ctx.Err(), err)
	}
	return report, format, nil
}

func (a apiHandler) writeJSON(w http.ResponseWriter, r *http.Request, value any) {
	body, err := json.Marshal(value)
	if err != nil {
		a.handleError(w, r, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(append(body, '\n')) // fails only if the client has disconnected
}

// handleError writes the response for err, and logs err if it is an internal error.
func (a apiHandler) handleError(w http.ResponseWriter, r *http.Request, err error) {
	queryErr, isQueryErr := errors.AsType[analytics.QueryError](err)
	switch {
	case isQueryErr:
		writeError(w, http.StatusBadRequest, queryErr.Error())
	case r.Context().Err() != nil:
		writeError(w, http.StatusServiceUnavailable, "the query was canceled")
	case errors.Is(err, context.DeadlineExceeded):
		writeError(w, http.StatusGatewayTimeout, fmt.Sprintf("the query timed out after %.0f seconds: narrow the range or request fewer tables", queryTimeout.Seconds()))
	default:
		a.logger.Error("query failed", "query", r.URL.RawQuery, "error", err)
		writeError(w, http.StatusInternalServerError, err.Error())
	}
}

func writeError(w http.ResponseWriter, statusCode int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(statusCode)
	_ = json.NewEncoder(w).Encode(map[string]string{"error": message}) // fails only if the client has disconnected
}

// parseQuery parses and validates a URL's query string. Every error that it returns is an analytics.QueryError.
func parseQuery(rawQuery string) (query analytics.Query, format string, err error) {
	parameters, err := url.ParseQuery(rawQuery)
	if err != nil {
		return query, "", newQueryError("cannot parse the query string (%v): percent-encode each value", err)
	}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if name != "filter" && len(parameters[name]) > 1 {
			return query, "", newQueryError("parameter %q is set more than once: only filter may be repeated", name)
		}
		value := parameters.Get(name)
		switch name {
		case "from":
			query.From = value
		case "to":
			query.To = value
		case "site":
			query.Site = value
		case "filter":
			query.Filters, err = parseFilters(parameters[name])
		case "grain":
			query.Grain = analytics.Grain(value)
		case "compare":
			query.Compare = analytics.Compare(value)
		case "tables":
			query.Tables = strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' })
		case "search":
			query.Search = value
		case "limit":
			query.Limit, err = parseIntParameter(name, value)
		case "offset":
			query.Offset, err = parseIntParameter(name, value)
		case "format":
			format = value
			if format != "json" && format != "csv" {
				err = newQueryError("format %q is neither json nor csv", format)
			}
		default:
			err = newQueryError("unknown parameter %q: use from, to, site, filter, grain, compare, tables, search, limit, offset or format", name)
		}
		if err != nil {
			return query, "", err
		}
	}
	return query, format, query.Check()
}

func parseFilters(expressions []string) ([]analytics.Filter, error) {
	filters := make([]analytics.Filter, len(expressions))
	for i, expression := range expressions {
		filter, err := analytics.ParseFilter(expression)
		if err != nil {
			return nil, err
		}
		filters[i] = filter
	}
	return filters, nil
}

func parseIntParameter(name, value string) (int, error) {
	number, err := strconv.Atoi(value)
	if err != nil {
		return 0, newQueryError("%s %q is not an integer", name, value)
	}
	return number, nil
}

func newQueryError(format string, args ...any) error {
	return analytics.QueryError(fmt.Sprintf(format, args...))
}
