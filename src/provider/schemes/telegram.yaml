header: X-Telegram-Bot-Api-Secret-Token
algorithm: token
