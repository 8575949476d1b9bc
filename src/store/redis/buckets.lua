-- Reads packed rows in bulk.
--
-- KEYS     directories, then buckets
-- ARGV[1]  the number of directories
-- Reply    the time; each directory, or nil; and each bucket as field, entry, field, entry
-- luacheck: read globals redis KEYS ARGV

local count = tonumber(ARGV[1])
local directories, buckets = {}, {}
if count > 0 then directories = redis.call('MGET', unpack(KEYS, 1, count)) end
for i = count + 1, #KEYS do
  buckets[i - count] = redis.call('HGETALL', KEYS[i])
end
local time = redis.call('TIME')
return { time[1] * 1000 + math.floor(time[2] / 1000), directories, buckets }
