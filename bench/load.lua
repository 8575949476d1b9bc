-- wrk script: signed webhooks of one sender, cycling through $distinct events.
-- luacheck: globals init request done, read globals wrk
local distinct = tonumber("$distinct")
local body = [==[$body]==]
local sent = 0
local senders, build = {}, nil

-- The id is in a header, so one signature serves every request.
function senders.github()
  local head, tail = wrk.format("POST", nil, {
    ["Content-Type"] = "application/json",
    ["User-Agent"] = "GitHub-Hookshot/044aadd",
    ["X-GitHub-Event"] = "issues",
    ["X-GitHub-Hook-ID"] = "292430182",
    ["X-GitHub-Delivery"] = "72d3162e-cc78-11e3-81ab-@",
    ["X-Hub-Signature-256"] = "sha256=$signature",
  }, body):match("^(.-)@(.*)$")
  return function(id) return head .. id .. tail end
end

-- The id is in the body, so each request is signed, with the OpenSSL that wrk links.
function senders.stripe()
  local ffi = require "ffi"
  ffi.cdef [[
    void *EVP_sha256(void);
    unsigned char *HMAC(void *, const char *, int, const char *, size_t, unsigned char *, void *);
  ]]
  local mac, hex = ffi.new "unsigned char[32]", {}
  local before, after = body:match("^(.-)@(.*)$")
  local head, tail = wrk.format("POST", nil, {
    ["Content-Type"] = "application/json; charset=utf-8",
    ["User-Agent"] = "Stripe/1.0",
    ["Accept"] = "*/*; q=0.5, application/xml",
    ["Cache-Control"] = "no-cache",
    ["Stripe-Signature"] = "@",
  }, before .. string.rep("0", 12) .. after):match("^(.-)@(.-\r\n\r\n)")
  return function(id)
    local now, event = os.time(), before .. id .. after
    local signed = now .. "." .. event
    ffi.C.HMAC(ffi.C.EVP_sha256(), "$secret", #"$secret", signed, #signed, mac, nil)
    for i = 1, 32 do hex[i] = string.format("%02x", mac[i - 1]) end
    return head .. "t=" .. now .. ",v1=" .. table.concat(hex) .. tail .. event
  end
end

function init()
  build = senders["$sender"]()
end

function request()
  sent = sent + 1
  return build(string.format("%012d", sent % distinct))
end

function done(summary, latency)
  local e = summary.errors
  print(string.format("answered=%d errors=%d p50=%d p99=%d", summary.requests,
    e.connect + e.read + e.write + e.status + e.timeout, latency:percentile(50), latency:percentile(99)))
end
