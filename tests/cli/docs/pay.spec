system Pay { open : Boolean = false }
