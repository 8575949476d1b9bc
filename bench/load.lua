-- wrk script: GitHub deliveries with UUID-shaped ids, cycling through $distinct events.
-- luacheck: globals init request done, read globals wrk
local distinct = tonumber("$distinct")
local head, tail
local sent = 0

function init()
  local request = wrk.format("POST", nil, {
    ["Content-Type"] = "application/json",
    ["User-Agent"] = "GitHub-Hookshot/044aadd",
    ["X-GitHub-Event"] = "issues",
    ["X-GitHub-Hook-ID"] = "292430182",
    ["X-GitHub-Delivery"] = "72d3162e-cc78-11e3-81ab-@",
    ["X-Hub-Signature-256"] = "sha256=$signature",
  }, [[$body]])
  head, tail = request:match("^(.-)@(.*)$")
end

function request()
  sent = sent + 1
  return head .. string.format("%012d", sent % distinct) .. tail
end

function done(summary, latency)
  local e = summary.errors
  print(string.format("answered=%d errors=%d p50=%d p99=%d", summary.requests,
    e.connect + e.read + e.write + e.status + e.timeout, latency:percentile(50), latency:percentile(99)))
end
