info:
  title: todo api
  version: 0.1.0
tags: []
paths:
  /todos:
    get:
      parameters: []
      responses:
        '200':
          content:
            application/json:
              schema:
                type: array
                items:
                  $ref: '#/components/schemas/Out'
          description: Successful response
      summary: Every
    post:
      parameters: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Out'
          description: Successful response
        '422':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ValidationError'
          description: Validation error
      summary: Create
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/In'
  /todos/{id}:
    get:
      parameters:
      - in: path
        name: id
        schema:
          type: integer
        required: true
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Out'
          description: Successful response
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/HTTPError'
          description: Not found
      summary: Get
    patch:
      parameters:
      - in: path
        name: id
        schema:
          type: integer
        required: true
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Out'
          description: Successful response
        '422':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ValidationError'
          description: Validation error
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/HTTPError'
          description: Not found
      summary: Patch
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/InUpdate'
openapi: 3.1.0
components:
  schemas:
    Out:
      type: object
      properties:
        text:
          type: string
          minLength: 1
          maxLength: 30
        prio:
          type: integer
          default: 3
          minimum: 1
          maximum: 5
        state:
          type: string
          enum:
          - 'on'
          - 'no'
          - in progress
        id:
          type: integer
        done:
          type: boolean
      required:
      - text
      additionalProperties: false
    ValidationError:
      properties:
        detail:
          type: object
          properties:
            <location>:
              type: object
              properties:
                <field_name>:
                  type: array
                  items:
                    type: string
        message:
          type: string
      type: object
    In:
      type: object
      properties:
        text:
          type: string
          minLength: 1
          maxLength: 30
        prio:
          type: integer
          default: 3
          minimum: 1
          maximum: 5
        state:
          type: string
          enum:
          - 'on'
          - 'no'
          - in progress
      required:
      - text
      additionalProperties: false
    HTTPError:
      properties:
        detail:
          type: object
        message:
          type: string
      type: object
    InUpdate:
      type: object
      properties:
        text:
          type: string
          minLength: 1
          maxLength: 30
        prio:
          type: integer
          default: 3
          minimum: 1
          maximum: 5
        state:
          type: string
          enum:
          - 'on'
          - 'no'
          - in progress
      additionalProperties: false
