<?xml version="1.0"?>
<!-- Makes a catalogue of books, and renders it as HTML by author. It ignores its input. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
    xmlns:exsl="http://exslt.org/common" extension-element-prefixes="exsl">
  <xsl:output method="html"/>
  <xsl:key name="by-author" match="book" use="author"/>

  <!-- Halving the range keeps the recursion shallow. -->
  <xsl:template name="books">
    <xsl:param name="first"/>
    <xsl:param name="count"/>
    <xsl:variable name="half" select="floor($count div 2)"/>
    <xsl:choose>
      <xsl:when test="$count = 1">
        <book id="b{$first}" year="{1900 + $first * 37 mod 120}">
          <author>Author <xsl:value-of select="$first * 7919 mod 601"/></author>
          <title>A history of subject <xsl:value-of select="$first * 31 mod 1009"/></title>
          <price><xsl:value-of select="5 + $first * 13 mod 90"/></price>
        </book>
      </xsl:when>
      <xsl:otherwise>
        <xsl:call-template name="books">
          <xsl:with-param name="first" select="$first"/>
          <xsl:with-param name="count" select="$half"/>
        </xsl:call-template>
        <xsl:call-template name="books">
          <xsl:with-param name="first" select="$first + $half"/>
          <xsl:with-param name="count" select="$count - $half"/>
        </xsl:call-template>
      </xsl:otherwise>
    </xsl:choose>
  </xsl:template>

  <xsl:template match="book">
    <tr id="{@id}">
      <td><a href="{translate(title, ' A', '-a')}.html"><xsl:value-of select="title"/></a></td>
      <td><xsl:value-of select="@year"/></td>
      <td><xsl:value-of select="format-number(price, '0.00')"/></td>
    </tr>
  </xsl:template>

  <xsl:template match="/">
    <xsl:variable name="catalogue">
      <xsl:call-template name="books">
        <xsl:with-param name="first" select="1"/>
        <xsl:with-param name="count" select="14000"/>
      </xsl:call-template>
    </xsl:variable>
    <html>
      <xsl:for-each select="exsl:node-set($catalogue)/book[
          generate-id() = generate-id(key('by-author', author)[1])]">
        <xsl:sort select="author"/>
        <h2><xsl:value-of select="author"/></h2>
        <table>
          <xsl:apply-templates select="key('by-author', author)">
            <xsl:sort select="@year" data-type="number"/>
          </xsl:apply-templates>
        </table>
      </xsl:for-each>
    </html>
  </xsl:template>
</xsl:stylesheet>
