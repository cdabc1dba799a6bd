"""The Celery side of Prunery: tasks that work through leased units."""
